import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Processes } from "tenon/plugin-api/processes";
import { ProviderError } from "tenon/plugin-api/providers";

const Timeout = defineSetting<number>("keyCommandTimeoutMs");

const MAX_OUTPUT = 64 * 1024;
/** An agent that the command leaves running may hold its output open for ever. */
const DRAIN_MS = 500;

/** Runs in tenon's home, so that no file of the project decides what the command does. */
export async function outputOf(command: string, what: string, scope: Scope, signal?: AbortSignal): Promise<string> {
  const [{ home }, timeoutMs] = [scope.use(Host), scope.use(Settings).get(Timeout)];
  const processes = await scope.load(Processes);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const deadline = AbortSignal.timeout(timeoutMs);
  const { stdin, stdout, stderr, exit } = await processes.spawn({
    argv: ["/bin/sh", "-c", command],
    cwd: home,
    env: { PWD: home },
    owner: scope,
    signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
  });
  let output = "";
  stdin.end();
  stderr.resume();
  stdout.setEncoding("utf8").on("data", (text: string) => (output += output.length > MAX_OUTPUT ? "" : text));
  const closed = new Promise((resolve) => stdout.once("close", resolve));
  const status = await exit;
  await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
  stdout.destroy();
  stderr.destroy();
  signal?.throwIfAborted();

  const failure = (problem: string): ProviderError =>
    new ProviderError("account", `The command for ${what} ${problem}.`, {
      remedy: `Run it yourself in ${home} to see why. Its output is not shown, since it may hold a secret.`,
    });
  if (status.code !== 0 && deadline.aborted) throw failure(`took more than ${timeoutMs} ms (keyCommandTimeoutMs)`);
  if (status.code !== 0) throw failure(status.signal ? `was killed by ${status.signal}` : `exited with ${status.code}`);
  if (output.length > MAX_OUTPUT) throw failure("printed more than 64 KB");
  if (output.trim() === "") throw failure("printed nothing");
  return output;
}
