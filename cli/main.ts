import { inspect } from "node:util";
import { explain, Host, messageOf, TenonError } from "tenon/plugin-api";
import { printable } from "tenon/plugin-api/kit/text";
import type { Installation } from "../kernel/installation.ts";
import { chooseFrontend } from "./frontends.ts";
import { helpText } from "./help.ts";
import { parseEarly, prepare, type Invocation, type Prepared } from "./prepare.ts";
import { Interrupted, ProcessTerminal } from "./terminal.ts";

export interface Outcome {
  readonly exitCode: number;
  /** Whether a frontend ran to a good end, so that the code which matters for speed has been compiled. */
  readonly warm: boolean;
}

export async function main(argv: readonly string[], installation: Installation): Promise<Outcome> {
  const terminal = new ProcessTerminal();
  let debug = false;
  const report: Invocation["report"] = (text, cause) => {
    const trace = debug && cause !== undefined ? `\n${inspect(cause)}` : "";
    terminal.stderr.write(printable(`tenon: ${text}${trace}\n`));
  };
  try {
    const early = parseEarly(argv, installation);
    debug = early.has("debug");
    const outcome = await run({ argv, early, installation, cwd: ".", env: process.env, terminal, report }, terminal);
    await terminal.flush();
    terminal.signal.throwIfAborted();
    return outcome;
  } catch (thrown) {
    const error: unknown = terminal.signal.aborted ? terminal.signal.reason : thrown;
    if (!(error instanceof Interrupted)) report(explain(error), error);
    await terminal.flush();
    return { exitCode: error instanceof TenonError ? error.exitCode : 1, warm: false };
  }
}

async function run(invocation: Invocation, terminal: ProcessTerminal): Promise<Outcome> {
  if (invocation.early.has("version")) {
    terminal.stdout.write(`${invocation.installation.version}\n`);
    return { exitCode: 0, warm: false };
  }
  const prepared = await prepare(invocation);
  return dispatch(prepared, terminal).finally(() => prepared.kernel.dispose());
}

async function dispatch({ kernel, line }: Prepared, terminal: ProcessTerminal): Promise<Outcome> {
  const { scope } = kernel;
  if (line.has("help")) {
    await kernel.startBareFiles();
    for (const problem of kernel.problems) scope.use(Host).warn(explain(problem), problem);
    terminal.stdout.write(helpText(scope, line.reading));
    return { exitCode: 0, warm: false };
  }
  // The CLI's own commands mend the plugin list, so they must work while it is broken.
  if (line.reading.command?.plugin !== "tenon") await kernel.start();
  line.check();
  const { command } = line.reading;
  const chosen = command ?? chooseFrontend(scope, line);
  const { run: runChosen } = await chosen.load();
  terminal.catchSignals();
  try {
    const exitCode = (await runChosen(scope)) ?? 0;
    return { exitCode, warm: !command && exitCode === 0 };
  } catch (cause) {
    if (!command || cause instanceof TenonError) throw cause;
    const remedy = "Run with --debug to see where it came from.";
    const message = `The command "${command.name}" of ${command.plugin} failed: ${messageOf(cause)}`;
    throw new TenonError(message, { code: "command_failed", remedy, cause });
  }
}
