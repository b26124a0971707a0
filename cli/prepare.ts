import { resolve } from "node:path";
import { UsageError, type Environment } from "tenon/plugin-api";
import {
  Args,
  Commands,
  Flags,
  Projects,
  StartFaults,
  Terminal,
  type CommandData,
  type Flag,
} from "tenon/plugin-api/cli";
import { SlashCommands } from "tenon/plugin-api/slash";
import { boot, type BootOptions, type Kernel } from "../kernel/boot.ts";
import { declaredEntries } from "../kernel/declarations.ts";
import type { Installation } from "../kernel/installation.ts";
import { parseArgs, type ParsedArgs } from "./argv.ts";
import { CommandLine } from "./command-line.ts";
import { ownCommands } from "./own-commands.ts";
import { OWN_FLAGS, OWN_SETTINGS } from "./own-flags.ts";

export interface Invocation {
  readonly argv: readonly string[];
  /** argv as `parseEarly` reads it. */
  readonly early: ParsedArgs;
  readonly installation: Installation;
  readonly cwd: string;
  /** A directory to work in, whatever `--cwd` says. */
  readonly project?: string;
  readonly env: Environment;
  readonly terminal: Terminal;
  readonly isEmbedded?: boolean;
  readonly report: (text: string, cause?: unknown) => void;
}

export interface Prepared {
  readonly kernel: Kernel;
  readonly line: CommandLine;
  /** Provided as `StartFaults`. */
  readonly faults: unknown[];
}

/** The built-ins' flags are known from the start, so their values are never mistaken for our flags. */
export function parseEarly(argv: readonly string[], { builtins }: Installation): ParsedArgs {
  const builtin = builtins.flatMap(({ manifest }) => declaredEntries(manifest, Flags.name) as [string, Flag][]);
  return parseArgs(argv, new Map([...Object.entries(OWN_FLAGS), ...builtin]));
}

/** The built-in commands that the first words name. */
function typedCommands(args: ParsedArgs, { builtins }: Installation): Partial<CommandData>[] {
  const typed = args.has("print") ? "" : `${args.positionals.join(" ")} `;
  return builtins
    .flatMap(({ manifest }) => declaredEntries(manifest, Commands.name) as [string, Partial<CommandData>][])
    .flatMap(([name, data]) => (typed.startsWith(`${name} `) ? [data] : []));
}

/** `--cwd`, unless the command has a flag of that name for itself. */
function ownCwd(args: ParsedArgs, installation: Installation): string | undefined {
  if (!args.has("cwd") || typedCommands(args, installation).some(({ flags }) => flags?.["cwd"])) return undefined;
  return args.string("cwd");
}

function startingDirectory(cwd: string, typed: string): string {
  try {
    return resolve(cwd, typed);
  } catch (cause) {
    const remedy = "Change to a directory that exists.";
    throw new UsageError("The current directory has been deleted.", { code: "bad_directory", remedy, cause });
  }
}

function bootOptions({ early: args, installation, cwd, project, env, isEmbedded, report }: Invocation): BootOptions {
  // `tenon trust` has no use for the project's plugins, nor for advice to run `tenon trust`.
  const distrust = args.has("no-approve") || (args.positionals.join() === "trust" && !args.has("print"));
  return {
    installation,
    cwd: project ?? startingDirectory(cwd, ownCwd(args, installation) ?? "."),
    env,
    isEmbedded,
    args,
    defaults: args.has("bare") ? "none" : args.has("no-extensions") ? "base" : "all",
    plugins: [...args.strings("extension"), ...args.strings("disable").map((name) => `-${name}`)],
    trustProject: distrust ? false : args.has("approve") || undefined,
    settings: OWN_SETTINGS,
    warn: (message, cause) => report(`warning: ${message}`, cause),
    debug: (message) => (args.has("debug") ? report(`debug: ${message}`) : undefined),
  };
}

/** Turns a command line into a configured kernel in which no plugin has run yet. */
export function prepare(invocation: Invocation): Promise<Prepared> {
  const { early, installation } = invocation;
  return prepareWith(invocation, []).catch((error: unknown) => {
    if (!early.has("help") && !typedCommands(early, installation).some(({ diagnoses }) => diagnoses)) throw error;
    return prepareWith(invocation, [error]);
  });
}

async function prepareWith(invocation: Invocation, faults: unknown[]): Promise<Prepared> {
  const options = { ...bootOptions(invocation), ignoresFiles: faults.length > 0 };
  const kernel = await boot(options);
  const { scope } = kernel;
  const line = new CommandLine(invocation.argv, scope);
  scope.provide(Terminal, invocation.terminal);
  scope.provide(Args, line);
  scope.provide(StartFaults, faults);
  scope.provide(Projects, { open: (project) => openProject({ ...invocation, project }) });
  for (const [name, flag] of Object.entries(OWN_FLAGS)) scope.contribute(Flags, name, flag);
  for (const [name, command] of Object.entries(ownCommands(kernel, options))) scope.contribute(Commands, name, command);
  scope.contribute(SlashCommands, "trust", {
    description: "Review and trust the project's .tenon directory",
    args: "[revoke]",
    interactive: true,
    run: async (args, context) => (await import("./trust-question.ts")).trustCommand(kernel.trust).run(args, context),
  });
  await kernel.configure({ assignments: line.strings("set"), layers: line.settingsLayers() });
  return { kernel, line, faults };
}

async function openProject(invocation: Invocation): ReturnType<Projects["open"]> {
  const { kernel } = await prepare(invocation);
  try {
    await kernel.start();
    return { scope: kernel.scope, close: () => kernel.dispose() };
  } catch (error) {
    await kernel.dispose();
    throw error;
  }
}
