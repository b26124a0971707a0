import { inspect } from "node:util";
import { explain, Host, messageOf, TenonError, type Contribution, type Scope } from "tenon/plugin-api";
import type { Run } from "tenon/plugin-api/cli";
import { printable } from "tenon/plugin-api/kit/text";
import { commandHelp, generalHelp } from "tenon/plugin-api/kit/help-text";
import { chooseFrontend } from "tenon/plugin-api/kit/frontends";
import type { Installation } from "../kernel/installation.ts";
import { parseEarly, prepare, type Invocation, type Prepared } from "./prepare.ts";
import { Interrupted, ProcessTerminal } from "./terminal.ts";

export interface Outcome {
  readonly exitCode: number;
  /** Whether a wire format was loaded: a sign that the code which matters for speed has been compiled. */
  readonly warm: boolean;
}

export async function main(argv: readonly string[], installation: Installation): Promise<Outcome> {
  let warm = false;
  // Servers start kernels of their own, so only the installation sees all that the process loads.
  const builtins = installation.builtins.map((builtin) => {
    const { manifest, load } = builtin;
    return load && manifest.contributes?.["apis"] ? { manifest, load: () => ((warm = true), load()) } : builtin;
  });
  return { exitCode: await exitCodeOf(argv, { ...installation, builtins }), warm };
}

async function exitCodeOf(argv: readonly string[], installation: Installation): Promise<number> {
  const terminal = new ProcessTerminal();
  let debug = false;
  const report: Invocation["report"] = (text, cause) => {
    const trace = debug && cause !== undefined ? `\n${inspect(cause)}` : "";
    terminal.report(printable(`tenon: ${text}${trace}\n`));
  };
  try {
    const early = parseEarly(argv, installation);
    debug = early.has("debug");
    const exitCode = await run({ argv, early, installation, cwd: ".", env: process.env, terminal, report }, terminal);
    await terminal.flush();
    terminal.signal.throwIfAborted();
    return exitCode;
  } catch (thrown) {
    const error: unknown = terminal.signal.aborted ? terminal.signal.reason : thrown;
    if (!(error instanceof Interrupted)) report(explain(error), error);
    await terminal.flush();
    return error instanceof TenonError ? error.exitCode : 1;
  }
}

async function run(invocation: Invocation, terminal: ProcessTerminal): Promise<number> {
  if (invocation.early.has("version")) {
    terminal.stdout.write(`${invocation.installation.version}\n`);
    return 0;
  }
  terminal.catchFaults();
  const mayAsk =
    !invocation.early.has("print") &&
    terminal.kindOf("stdin") === "terminal" &&
    terminal.kindOf("stdout") === "terminal";
  const prepared = await (mayAsk ? (await import("./trust-question.ts")).prepareAsking : prepare)(invocation);
  return dispatch(prepared, terminal).finally(() => prepared.kernel.dispose());
}

async function dispatch({ kernel, line, faults }: Prepared, terminal: ProcessTerminal): Promise<number> {
  const { scope } = kernel;
  if (line.has("help")) {
    await kernel.startBareFiles();
    for (const problem of [...faults, ...kernel.problems]) scope.use(Host).warn(explain(problem), problem);
    const topic = line.reading.command?.name ?? line.reading.args.positionals[0] ?? "";
    terminal.stdout.write(commandHelp(scope, topic) ?? generalHelp(scope));
    return 0;
  }
  // The CLI's own commands mend the plugin list, so they must work while it is broken.
  const named = line.reading.command;
  if (named?.data.diagnoses) await kernel.start().catch((error: unknown) => faults.push(error));
  else if (named?.plugin !== "tenon" && !named?.data.repairs) await kernel.start();
  line.check();
  const { command } = line.reading;
  const chosen = command ?? chooseFrontend(scope, line);
  return runEntry(command ? "command" : "frontend", chosen, scope, terminal);
}

/** Plugins are not type-checked when they load, so what they hand over is checked here. */
async function runEntry(
  kind: string,
  entry: Contribution<{ readonly run: Run }, unknown>,
  scope: Scope,
  terminal: ProcessTerminal,
): Promise<number> {
  try {
    const loaded = await entry.load();
    if (typeof loaded.run !== "function") throw new Error("it must be an object with a run function.");
    terminal.signal.throwIfAborted();
    terminal.catchSignals();
    const exitCode = (await loaded.run(scope)) ?? 0;
    if (Number.isInteger(exitCode) && exitCode >= 0 && exitCode <= 255) return exitCode;
    throw new Error(`run must return an exit code from 0 to 255, or nothing, but returned ${inspect(exitCode)}.`);
  } catch (cause) {
    if (cause instanceof TenonError) throw cause;
    const remedy = "Run with --debug to see where it came from.";
    const message = `The ${kind} "${entry.name}" of ${entry.plugin} failed: ${messageOf(cause)}`;
    throw new TenonError(message, { code: `${kind}_failed`, remedy, cause });
  }
}
