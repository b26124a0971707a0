import type { Readable, Writable } from "node:stream";
import type { Awaitable, Scope, Undo } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export interface Flag {
  /** A `list` is comma-separated and may repeat. */
  readonly type: "boolean" | "string" | "number" | "list";
  readonly description: string;
  /** One to three letters, used after a single dash. */
  readonly short?: string;
  /** The value's name in help. */
  readonly value?: string;
  /** Without a value, the flag reads as the empty string. */
  readonly optionalValue?: boolean;
  /** Collects every value of a string flag. Otherwise the last one wins. */
  readonly repeat?: boolean;
  readonly choices?: readonly string[];
  /** Flags that cannot be given with this one. */
  readonly conflicts?: readonly string[];
  /** The dotted path of a setting that the flag overrides. Only for flags in manifests. */
  readonly setting?: string;
  /** What a boolean flag writes to its setting, if not `true`. */
  readonly sets?: unknown;
}

/** Entries are named without the dashes: `base-url`. */
export const Flags = definePoint<Flag, Flag>("flags");

/** The parsed command line. Outside the CLI it is empty. */
export interface Args {
  /** The words that are neither flags nor the command's name, as typed. */
  readonly positionals: readonly string[];
  /** The words after `--`, which are never flags or commands. */
  readonly literals: readonly string[];
  has(flag: string): boolean;
  string(flag: string): string | undefined;
  strings(flag: string): readonly string[];
}

export const Args = defineService<Args>("args");

/** The real standard streams. Anything else that plugins print goes to stderr. */
export interface Terminal {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
  /** What a standard stream is connected to, found without opening it. */
  kindOf(stream: "stdin" | "stdout" | "stderr"): "terminal" | "data" | "nothing";
  /** Until undone, what would go to stderr goes to `listener`. Returns with the warnings that were printed before. */
  divertStderr?(listener: (text: string) => void): { readonly earlier: readonly string[]; readonly undo: () => void };
  /** Aborts on Ctrl+C, SIGTERM, SIGHUP or a closed stdout. */
  readonly signal: AbortSignal;
  /** Until undone, SIGINT calls `handler` and aborts nothing. For frontends that leave the terminal in line mode. */
  trapInterrupt?(handler: () => void): Undo;
}

export const Terminal = defineService<Terminal>("terminal");

/** For a command that works in several projects. Settings, trust and plugins belong to one, so each needs its own. */
export interface Projects {
  /** Starts tenon's plugins again in this process, as the same command line would with `--cwd`. */
  open(cwd: string): Promise<{ readonly scope: Scope; close(): Promise<void> }>;
}

export const Projects = defineService<Projects>("projects");

/** Resolves to the exit code; nothing means 0. */
export type Run = (scope: Scope) => Awaitable<number | void>;

export interface CommandData {
  readonly description: string;
  /** Such as `<source> [name]` or `[...words]`. */
  readonly args?: string;
  /** It takes `--frontend`, which otherwise makes a command's name a prompt. */
  readonly runsFrontend?: boolean;
  /** It runs while the plugin list is broken, since it may mend it. No plugin is started for it. */
  readonly repairs?: boolean;
  /** It runs whatever is broken: without the settings files if they are, and with such plugins as start. See `StartFaults`. */
  readonly diagnoses?: boolean;
  /** Flags that only this command takes. */
  readonly flags?: Readonly<Record<string, Flag>>;
}

/** A plugin with a manifest describes the command there. */
export interface Command extends Partial<CommandData> {
  readonly run: Run;
}

/** A name may have several words: `plugin list`. */
export const Commands = definePoint<Command, Partial<CommandData>>("commands");

/** For a command that `diagnoses`: the errors that would have stopped any other. */
export const StartFaults = defineService<readonly unknown[]>("start-faults");

export interface FrontendData {
  readonly description?: string;
  /** Flags that select it: `{ "mode": "json" }`, or `{ "print": true }` for a flag's presence. */
  readonly when?: Readonly<Record<string, string | true>>;
  /** Decides between frontends that several flags select. The highest wins; the default is 0. */
  readonly priority?: number;
  /** Chosen when no flag selects one: `terminal` if stdin and stdout are terminals, otherwise `pipe`. */
  readonly defaultFor?: "terminal" | "pipe";
  /** It needs no cursor movement, so under `TERM=dumb` it beats the other defaults. */
  readonly plain?: boolean;
}

export interface Frontend extends FrontendData {
  readonly run: Run;
}

export const Frontends = definePoint<Frontend, FrontendData>("frontends");
