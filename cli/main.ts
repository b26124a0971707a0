import { resolve } from "node:path";
import { inspect } from "node:util";
import { explain, TenonError } from "tenon/plugin-api";
import { Args, Commands, Flags, Terminal, type Flag } from "tenon/plugin-api/cli";
import { printable } from "tenon/plugin-api/kit/text";
import { boot, type BootOptions, type Kernel } from "../kernel/boot.ts";
import { declaredEntries } from "../kernel/declarations.ts";
import type { Installation } from "../kernel/installation.ts";
import { parseArgs, type ParsedArgs } from "./argv.ts";
import { CommandLine } from "./command-line.ts";
import { chooseFrontend } from "./frontends.ts";
import { helpText } from "./help.ts";
import { ownCommands } from "./own-commands.ts";
import { OWN_FLAGS, OWN_SETTINGS } from "./own-flags.ts";
import { Interrupted, ProcessTerminal } from "./terminal.ts";

export interface Outcome {
  readonly exitCode: number;
  /** Whether a frontend ran to a good end, so that the code which matters for speed has been compiled. */
  readonly warm: boolean;
}

type Report = (text: string, cause?: unknown) => void;

export async function main(argv: readonly string[], installation: Installation): Promise<Outcome> {
  const terminal = new ProcessTerminal();
  let debug = false;
  const report: Report = (text, cause) => {
    const trace = debug && cause !== undefined ? `\n${inspect(cause)}` : "";
    terminal.stderr.write(printable(`tenon: ${text}${trace}\n`));
  };
  try {
    const early = parseArgs(argv, earlyFlags(installation));
    debug = early.has("debug");
    const outcome = await run(argv, bootOptions(early, installation, report), early, terminal);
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

/** The built-ins' flags are known from the start, so their values are never mistaken for our flags. */
function earlyFlags({ builtins }: Installation): Map<string, Flag> {
  const builtin = builtins.flatMap(({ manifest }) => declaredEntries(manifest, Flags.name) as [string, Flag][]);
  return new Map([...Object.entries(OWN_FLAGS), ...builtin]);
}

function bootOptions(args: ParsedArgs, installation: Installation, report: Report): BootOptions {
  // `tenon trust` has no use for the project's plugins, nor for advice to run `tenon trust`.
  const distrust = args.has("no-approve") || (args.positionals.join() === "trust" && !args.has("print"));
  return {
    installation,
    cwd: resolve(args.string("cwd") ?? "."),
    env: process.env,
    defaults: args.has("bare") ? "none" : args.has("no-extensions") ? "base" : "all",
    plugins: [...args.strings("extension"), ...args.strings("disable").map((name) => `-${name}`)],
    trustProject: distrust ? false : args.has("approve") || undefined,
    settings: OWN_SETTINGS,
    warn: (message, cause) => report(`warning: ${message}`, cause),
    debug: (message) => (args.has("debug") ? report(`debug: ${message}`) : undefined),
  };
}

async function run(
  argv: readonly string[],
  options: BootOptions,
  early: Args,
  terminal: ProcessTerminal,
): Promise<Outcome> {
  if (early.has("version")) {
    terminal.stdout.write(`${options.installation.version}\n`);
    return { exitCode: 0, warm: false };
  }
  const kernel = await boot(options);
  try {
    const { scope } = kernel;
    const line = new CommandLine(argv, scope);
    scope.provide(Terminal, terminal);
    scope.provide(Args, line);
    for (const [name, flag] of Object.entries(OWN_FLAGS)) scope.contribute(Flags, name, flag);
    for (const [name, command] of Object.entries(ownCommands(kernel))) scope.contribute(Commands, name, command);
    await kernel.configure({ assignments: line.strings("set"), layers: line.settingsLayers() });
    return await dispatch(kernel, line, terminal);
  } finally {
    await kernel.dispose();
  }
}

async function dispatch(kernel: Kernel, line: CommandLine, terminal: ProcessTerminal): Promise<Outcome> {
  const { scope } = kernel;
  if (line.has("help")) {
    await kernel.startBareFiles();
    terminal.stdout.write(helpText(scope, line.reading));
    return { exitCode: 0, warm: false };
  }
  // The CLI's own commands mend the plugin list, so they must work while it is broken.
  if (line.reading.command?.plugin !== "tenon") await kernel.start();
  line.check();
  const { command } = line.reading;
  const { run: runChosen } = await (command ?? chooseFrontend(scope, line)).load();
  terminal.catchSignals();
  const exitCode = (await runChosen(scope)) ?? 0;
  return { exitCode, warm: !command && exitCode === 0 };
}
