import type { FromSchema, JSONSchema } from "json-schema-to-ts";
import type { ImageBlock, ToolCall, ToolDeclaration, ToolDetails, ToolResultMessage } from "./messages.ts";
import type { Access } from "./sandbox.ts";
import type { JsonSchema } from "./schemas.ts";
import type { Awaitable, Scope } from "./scope.ts";
import { defineGuard, definePoint, defineService, defineTransform } from "./tokens.ts";
import type { View } from "./views.ts";

/** Where a host lies that is not on the public internet. */
export type Reach = "loopback" | "private" | "link-local";

export interface NetEffect {
  readonly kind: "net";
  readonly host: string;
  /** With this, only a rule that names the host allows it. */
  readonly reach?: Reach | undefined;
  /** The name that led to this address. */
  readonly via?: string;
}

/** What a call will do. A directory's path covers everything under it. */
export type Effect =
  | {
      readonly kind: "read" | "write";
      readonly path: string;
      /** Set by the executor where links make the real path differ: the absolute path as it was given. */
      readonly typed?: string;
    }
  | { readonly kind: "run"; readonly command: string; readonly shell: string; readonly access?: Access }
  | NetEffect
  /** Pushing to the repository's remote, and merging there. */
  | { readonly kind: "merge" }
  | { readonly kind: "unknown" };

export interface ToolOutput {
  /** Past 50 KB or 2,000 lines, the executor keeps both ends and saves the whole to a file. */
  readonly text: string;
  readonly images?: readonly ImageBlock[];
  readonly isError?: boolean;
  readonly details?: ToolDetails;
  /**
   * JSON for a script, in place of the text, even beside `isError`. It is never cut or recorded. It is dropped if a
   * `tool.result` hook takes something out of the text and leaves this as it was.
   */
  readonly value?: unknown;
}

export interface ToolContext {
  /** The session's scope. Take services from here, since a session may override them. */
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly callId: string;
  /** A script made the call. It can use a `value`, and far more output than a model. */
  readonly forScript?: boolean;
  /**
   * A file for the call's progress. After a crash, the model is shown what it holds. It is removed
   * once the result is recorded, unless the result's text names it.
   */
  readonly outputFile: string;
  /** Shows the output so far to frontends. */
  readonly update: (text: string) => void;
}

/**
 * - `direct`: declared to the model, and callable by scripts. `model-only`: not by scripts.
 * - `deferred`, `codemode`: callable by scripts, and declared only once it is loaded or `--tools` names it.
 */
export type Exposure = "direct" | "model-only" | "deferred" | "codemode";

export interface ToolData {
  readonly description: string;
  /** A JSON Schema whose root is an object. */
  readonly input: JsonSchema;
  /** With `false`, the tool is offered only when `--tools` or `defaultTools` asks for it. */
  readonly defaultActive?: boolean;
  /** It is offered only where there is a `Ui`, and never to a thread. */
  readonly interactive?: boolean;
  /** It is offered only while this top-level setting, a list or an object, has entries. */
  readonly needsSetting?: string;
  /** The default is `direct`. */
  readonly exposure?: Exposure;
  /** A prefix, such as `mcp__`. A list in `--tools` takes this tool out of reach only if an entry starts with it. */
  readonly family?: string;
  /** A JSON Schema of the output's `value`. It describes; nothing is checked against it. */
  readonly output?: JsonSchema;
  /** The name of an entry of `ToolNamespaces`. */
  readonly namespace?: string;
}

/** A group of tools from one source. Its name, such as `mcp__github`, and `__` start the names of its tools. */
export interface ToolNamespace {
  /** One line. Like `instructions`, it may change until `ready` has resolved. */
  readonly description?: string | undefined;
  readonly instructions?: string | undefined;
  /**
   * Resolves once `Executor.reachable` has the namespace's tools, or they are known not to come. It starts their
   * source if need be, has its own time limit, and never rejects. The string says why there are no tools.
   */
  ready(): Promise<string | undefined>;
}

/** An entry is there before its tools are. A script waits for those that it names, and a search for all. */
export const ToolNamespaces = definePoint<ToolNamespace>("toolNamespaces");

export interface ToolInfo extends ToolData {
  readonly name: string;
  readonly isDeclared: boolean;
}

export interface Presentation {
  /** In place of the tool's own. Any change to it breaks providers' caches. */
  readonly description: string;
  /** Other tools to leave to scripts, until they are loaded. */
  readonly hides?: readonly string[];
}

/** Named after a tool whose declaration depends on the others within reach. It is asked only if that tool is declared. */
export const ToolPresenters =
  definePoint<(tools: readonly ToolInfo[], scope: Scope) => Awaitable<Presentation>>("toolPresenters");

/** A tool that any entry turns down is out of reach, in the entry's scope and those under it. */
export const ToolLimits = definePoint<(name: string) => boolean>("toolLimits");

/** As `Executor.load`, but for as long as the entry lasts, and with nothing recorded. `*` stands for any text. */
export const WantedTools = definePoint<readonly string[]>("wantedTools");

export interface Tool<Input = never> extends ToolData {
  /** Reshapes arguments that models are known to send in another form. Runs before validation. */
  prepare?(raw: ToolCall["arguments"]): ToolCall["arguments"];
  /** Paths may be relative. Without this, the effects are unknown and the call needs approval. */
  effects?(input: Input, scope: Scope): readonly Effect[];
  /** What the call would do, for the question that approves it. It must change nothing. */
  preview?(input: Input, scope: Scope): Awaitable<View | undefined>;
  /** Gets only input that fits the schema. A throw becomes an error result. */
  run(input: Input, context: ToolContext): Awaitable<ToolOutput>;
}

export const Tools = definePoint<Tool, ToolData>("tools");

/** Types a tool's input from its schema. */
export function defineTool<const Schema extends JSONSchema & JsonSchema, Input = FromSchema<Schema>>(
  tool: Tool<NoInfer<Input>> & { readonly input: Schema },
): Tool<Input> {
  return tool;
}

export interface ExecuteOptions {
  readonly scope: Scope;
  readonly signal: AbortSignal;
  /** The tool call that these are made for. Their results go to the caller, not into the conversation. */
  readonly parentCallId?: string;
  /** The user typed these calls. They may name any tool, and their results go to the caller. */
  readonly byUser?: boolean;
}

/** `value` is the output's, without secrets. Only calls that have a `parentCallId` get it. */
export type CallResult = ToolResultMessage & { readonly value?: unknown };

/** The one way to run a tool: validate, transform, guard, journal, run, bound the output. */
export interface Executor {
  /** The tools that the scope's settings select. */
  declarations(scope: Scope): Promise<readonly ToolDeclaration[]>;
  /** The declared tools, and those that scripts may call and a search may load. The same array until they change. */
  reachable(scope: Scope): Promise<readonly ToolInfo[]>;
  /**
   * Declares tools from the next request on, as far as `--tools` and `ToolLimits` allow. It is recorded on the
   * session's branch. `off` takes them back.
   */
  load(scope: Scope, names: readonly string[], change?: "on" | "off"): void;
  /** What `load` and `WantedTools` have asked for, whether or not such tools exist yet. */
  wanted(scope: Scope): Promise<readonly string[]>;
  /**
   * Calls whose effects do not overlap run in parallel. Each result is recorded as soon as it exists,
   * and they are returned in call order. Rejects only if the log or a guard's plugin is out of order.
   * Calls made with the same `options` object are ordered as one list.
   */
  execute(calls: readonly ToolCall[], options: ExecuteOptions): Promise<CallResult[]>;
  /** Records a result for each call that an earlier run left without one. Runs nothing. */
  recover(calls: readonly ToolCall[], scope: Scope): ToolResultMessage[];
}

export const Executor = defineService<Executor>("executor");

export interface PendingCall {
  readonly id: string;
  readonly name: string;
  readonly input: ToolCall["arguments"];
  /** The user typed it, so it needs no approval. */
  readonly byUser?: boolean | undefined;
}

export interface VettedCall extends PendingCall {
  /** Paths are real paths here: absolute, with links resolved. */
  readonly effects: readonly Effect[];
  readonly signal: AbortSignal;
}

/** Surrounds the run of each call that states a write, once the guards have passed it. Other calls do not load it. */
export type WriteWrapper = (call: VettedCall, scope: Scope, run: () => Promise<ToolOutput>) => Promise<ToolOutput>;

export const WriteWrappers = definePoint<WriteWrapper>("writeWrappers");

/** May change a call's input, which is then validated again. */
export const ToolInput = defineTransform<PendingCall>("tool.input");

/** Asked just before a call runs, with its final input. */
export const ToolGuard = defineGuard<VettedCall>("tool.guard");

/** May change the output of any call, those that failed or were refused included. */
export const ToolResult = defineTransform<{ readonly call: VettedCall; readonly output: ToolOutput }>("tool.result");
