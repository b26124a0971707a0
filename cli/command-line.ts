import { Plugins, UsageError, type Contribution, type PluginInfo, type Scope } from "tenon/plugin-api";
import { Commands, Flags, type Args, type Command, type CommandData, type Flag } from "tenon/plugin-api/cli";
import { nestedAt } from "tenon/plugin-api/kit/records";
import { nearest } from "tenon/plugin-api/kit/suggest";
import { asksForFrontend, selectedByFlags } from "tenon/plugin-api/kit/frontends";
import { declaredEntries } from "../kernel/declarations.ts";
import type { SettingsLayer } from "../kernel/settings/layers.ts";
import { checkArity, checkFlags, parseArgs, valueOf, type FlagTable, type ParsedArgs } from "./argv.ts";

export type CommandEntry = Contribution<Command, Partial<CommandData>>;

interface Reading {
  readonly table: FlagTable;
  readonly args: ParsedArgs;
  readonly command: CommandEntry | undefined;
  /** The commands whose first word was typed, when none matched in full. */
  readonly group: readonly CommandEntry[];
}

const startsWith = ({ positionals }: Args, command: string): boolean =>
  command.split(" ").every((word, at) => word === positionals[at]);

/** argv, read against whatever flags and commands have been contributed so far. */
export class CommandLine implements Args {
  readonly #argv: readonly string[];
  readonly #scope: Scope;
  #cached: { readonly key: readonly unknown[]; readonly reading: Reading } | undefined;

  constructor(argv: readonly string[], scope: Scope) {
    this.#argv = argv;
    this.#scope = scope;
  }

  get reading(): Reading {
    const key = [this.#scope.list(Flags), this.#scope.list(Commands)];
    if (!this.#cached?.key.every((entries, index) => entries === key[index])) {
      this.#cached = { key, reading: this.#read() };
    }
    return this.#cached.reading;
  }

  get positionals(): readonly string[] {
    const { args, command } = this.reading;
    return args.positionals.slice(command?.name.split(" ").length ?? 0);
  }

  get literals(): readonly string[] {
    return this.reading.args.literals;
  }

  has(flag: string): boolean {
    return this.reading.args.has(flag);
  }

  string(flag: string): string | undefined {
    return this.reading.args.string(flag);
  }

  strings(flag: string): readonly string[] {
    return this.reading.args.strings(flag);
  }

  /** One layer for each given flag that stands for a setting. */
  settingsLayers(): SettingsLayer[] {
    const { args, table } = this.reading;
    return [...table].flatMap(([name, flag]) => {
      if (flag.setting === undefined || !args.has(name)) return [];
      const values = nestedAt(flag.setting.split("."), valueOf(name, flag, args));
      return [{ source: `--${name}`, origin: "flag" as const, values }];
    });
  }

  /** Call once every plugin that can add flags has run. */
  check(): void {
    const { args, table, command, group } = this.reading;
    if (!command) this.#refuseCommandThatIsOut();
    if (group.length > 0) {
      throw new UsageError(`There is no command \`tenon ${args.positionals.slice(0, 2).join(" ")}\`.`, {
        code: "unknown_command",
        remedy: `Choose from: ${group.map(({ name }) => name).join(", ")}. To send these words as a prompt, add -p.`,
      });
    }
    if (!command) this.#refuseMistypedCommand();
    for (const typed of args.unknown) this.#refuseIfOwnerIsOut(typed);
    checkFlags(args, table);
    if (command) checkArity(command.name, command.data.args ?? "", [...this.positionals, ...this.literals]);
  }

  /** `tenon plugins list` would otherwise go to the model, as two prompts. */
  #refuseMistypedCommand(): void {
    const { args } = this.reading;
    if (args.positionals.length < 2 || asksForFrontend(this.#scope, args)) return;
    const typed = args.positionals.slice(0, 2).join(" ");
    const meant = nearest(typed, this.#scope.list(Commands).keys());
    if (meant === undefined) return;
    throw new UsageError(`There is no command \`tenon ${typed}\`.`, {
      code: "unknown_command",
      remedy: `Did you mean ${meant}? To send these words as a prompt, add -p.`,
    });
  }

  /** Its words would otherwise go to the model. */
  #refuseCommandThatIsOut(): void {
    const { args } = this.reading;
    if (args.positionals.length === 0 || asksForFrontend(this.#scope, args)) return;
    for (const { name, manifest, state, reason } of this.#pluginsThatAreOut()) {
      const [typed] = declaredEntries(manifest, Commands.name).find(([words]) => startsWith(args, words)) ?? [];
      if (typed === undefined) continue;
      throw new UsageError(`\`tenon ${typed}\` is a command of ${name}, which is ${state} (${reason}).`, {
        code: "unknown_command",
        remedy: `${state === "off" ? `Add -e ${name}` : "See `tenon plugin list`"}. To send these words as a prompt, add -p.`,
      });
    }
  }

  #pluginsThatAreOut(): PluginInfo[] {
    return this.#scope
      .use(Plugins)
      .all()
      .filter(({ state }) => state !== "ready" && state !== "active");
  }

  /** As in `-ne -ns`: a flag that only turns a feature off has its wish when the whole plugin is off. */
  #satisfiedFlags(): [string, Flag][] {
    return this.#pluginsThatAreOut()
      .filter(({ name, manifest }) => name.startsWith("builtin:") && !manifest.base)
      .flatMap(({ manifest }) => declaredEntries(manifest, Flags.name) as [string, Flag][])
      .filter(([name]) => name.startsWith("no-"))
      .map(([name, flag]) => [name, { ...flag, setting: undefined }]);
  }

  #refuseIfOwnerIsOut(typed: string): void {
    for (const { name, manifest, state, reason } of this.#scope.use(Plugins).all()) {
      const flags = declaredEntries(manifest, Flags.name) as [string, Flag][];
      if (!flags.some(([long, { short }]) => typed === `--${long}` || typed === `-${short}`)) continue;
      throw new UsageError(`${typed} is a flag of ${name}, which is ${state} (${reason}).`, {
        code: "bad_flag",
        remedy: state === "off" ? `Leave the flag out, or add -e ${name}.` : "See `tenon plugin list`.",
      });
    }
  }

  #read(): Reading {
    let table = new Map([...this.#scope.list(Flags)].map(([name, { data }]) => [name, data as Flag]));
    let args = parseArgs(this.#argv, table);
    if (args.unknown.length > 0) {
      table = new Map([...table, ...this.#satisfiedFlags().filter(([name]) => !table.has(name))]);
      args = parseArgs(this.#argv, table);
    }
    const isPrompt = asksForFrontend(this.#scope, args);
    const commands = [...this.#scope.list(Commands).values()].filter(
      ({ data }) => !isPrompt || (data.runsFrontend && !selectedByFlags(this.#scope, args)),
    );
    const [command] = commands
      .filter(({ name }) => startsWith(args, name))
      .toSorted((a, b) => b.name.length - a.name.length);
    if (!command) {
      return { table, args, command, group: commands.filter(({ name }) => name.startsWith(`${args.positionals[0]} `)) };
    }
    const full = new Map([...table, ...Object.entries(command.data.flags ?? {})]);
    return { table: full, args: parseArgs(this.#argv, full), command, group: [] };
  }
}
