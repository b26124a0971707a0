import type { Input } from "./agent.ts";
import type { Awaitable, Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";
import type { View } from "./views.ts";

export interface SlashData {
  readonly description: string;
  /** A hint, such as `[name]`. */
  readonly args?: string;
  readonly aliases?: readonly string[];
  /** It uses `Ui` or `Chat`, so a headless run refuses it. */
  readonly interactive?: boolean;
  /** It is refused while the session is busy. */
  readonly idle?: boolean;
  /** For a skill or a template: its text with these arguments, and nothing run. */
  readonly expand?: (args: string) => string;
}

export interface SlashContext {
  /** The session's scope. */
  readonly scope: Scope;
  readonly signal: AbortSignal;
}

export interface SlashResult {
  /** Shown to the user; in a headless run it is the answer. */
  readonly view?: View;
  /** Sent to the model, as if the user had typed it. */
  readonly prompt?: Input;
}

/** A plugin with a manifest describes the command there. */
export interface SlashCommand extends Partial<SlashData> {
  /** `args` is the rest of the line, trimmed. A throw is shown to the user. */
  run(args: string, context: SlashContext): Awaitable<SlashResult | void>;
  /** What `args` could be completed to. */
  complete?(args: string, scope: Scope): Awaitable<readonly string[]>;
}

/** Entries are named without the slash. */
export const SlashCommands = definePoint<SlashCommand, Partial<SlashData>>("slashCommands");

/** For commands that are known only at run time, such as templates. The entries at `SlashCommands` win a clash, then the later source. */
export const SlashSources = definePoint<(scope: Scope) => Awaitable<ReadonlyMap<string, SlashCommand>>>("slashSources");

export interface SlashEntry extends Partial<SlashData> {
  readonly name: string;
  /** The name of its entry at `SlashSources`, or else its plugin. */
  readonly source: string;
  load(): Promise<SlashCommand>;
}

export interface Slash {
  /** Sorted by name. */
  list(scope: Scope): Promise<readonly SlashEntry[]>;
  /** Resolves to nothing if the line is ordinary text, such as a path. Rejects for an unknown command. */
  run(line: string, context: SlashContext): Promise<SlashResult | undefined>;
}

export const Slash = defineService<Slash>("slash");
