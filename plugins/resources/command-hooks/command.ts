import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type Environment, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Processes } from "tenon/plugin-api/processes";
import { Workspace } from "tenon/plugin-api/workspace";

export interface CommandHook {
  readonly on: "beforeTool" | "afterTool" | "prompt" | "runEnd";
  readonly command: string;
  readonly tools?: readonly string[];
  /** Seconds. */
  readonly timeout?: number;
  readonly sandbox?: boolean;
}

export interface Occasion {
  /** Goes to standard input as JSON. */
  readonly data: object;
  readonly env?: Environment;
  readonly signal?: AbortSignal;
}

export interface Outcome {
  readonly stdout: string;
  /** Why it failed, with what it printed. */
  readonly failure?: string;
}

const MAX_OUTPUT = 16_000;
/** A child that the command left behind may hold its output open. */
const DRAIN_MS = 500;

/** Never rejects. Nothing from the model is put into the command's text. */
export async function runHook(hook: CommandHook, { data, env, signal }: Occasion, scope: Scope): Promise<Outcome> {
  const { on, command, timeout = 60, sandbox = true } = hook;
  const [{ root, cwd }, sessionId] = [scope.use(Workspace), scope.use(Session).log.id];
  const deadline = AbortSignal.timeout(Math.ceil(timeout * 1000));
  const name = `The hook \`${oneLine(command, 80)}\``;
  try {
    const child = await (
      await scope.load(Processes)
    ).spawn({
      argv: ["/bin/sh", "-c", command],
      cwd: root,
      env: { ...env, TENON_SESSION_ID: sessionId },
      owner: scope,
      confine: sandbox ? {} : undefined,
      signal: signal ? AbortSignal.any([deadline, signal]) : deadline,
    });
    // The command need not read it.
    child.stdin.on("error", () => {}).end(JSON.stringify({ on, sessionId, cwd, ...data }));
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    const { code, signal: killer, notes = [] } = await child.exit;
    await Promise.race([
      Promise.allSettled([finished(child.stdout), finished(child.stderr)]),
      sleep(DRAIN_MS, undefined, { ref: false }),
    ]);
    if (code === 0 && !deadline.aborted) return { stdout: stdout() };
    const how = deadline.aborted ? `timed out after ${timeout} s` : `ended with ${killer ?? `exit code ${code}`}`;
    return { stdout: stdout(), failure: [`${name} ${how}.`, stdout(), stderr(), ...notes].filter(Boolean).join("\n") };
  } catch (error) {
    return { stdout: "", failure: `${name} could not run: ${messageOf(error)}` };
  }
}

function collect(stream: Readable): () => string {
  let text = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => (text = (text + chunk).slice(0, MAX_OUTPUT)));
  return () => text.trim();
}
