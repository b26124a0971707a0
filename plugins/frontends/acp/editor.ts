// What a session needs of the editor, whichever version of the protocol that speaks.
import {
  RequestError,
  type CreateElicitationRequest,
  type PermissionOption,
  type PlanEntry,
  type SessionUpdate,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { StructuredPatch } from "diff";
import { codeOf, explain, UsageError } from "tenon/plugin-api";
import type { InputBlock } from "tenon/plugin-api/messages";

export interface Change {
  readonly type: "change";
  readonly path: string;
  readonly isNew: boolean;
  readonly patch: StructuredPatch;
}

export type Shown = Change | { readonly type: "content"; readonly content: InputBlock };

export type CallReport = Omit<ToolCallUpdate, "content"> & { readonly content?: Shown[] };

export interface Option {
  readonly id: "mode" | "model" | "thinking";
  readonly name: string;
  readonly category: string;
  readonly currentValue: string;
  readonly options: { readonly value: string; readonly name: string; readonly description?: string }[];
}

export interface Command {
  readonly name: string;
  readonly description: string;
  readonly hint: string | undefined;
}

export type Ending =
  | { readonly stopReason: "end_turn" | "max_tokens" | "cancelled" }
  | { readonly stopReason: "error"; readonly error: RequestError };

export interface Chunk {
  readonly sessionUpdate: "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";
  readonly messageId: string;
  readonly content: InputBlock;
}

/** Those of these that both versions spell alike go out as they are. */
export type Update =
  | Chunk
  | Extract<SessionUpdate, { sessionUpdate: "usage_update" | "session_info_update" | "notice" }>
  | (CallReport & { readonly sessionUpdate: "tool_call" | "tool_call_update" })
  | { readonly sessionUpdate: "plan"; readonly entries: PlanEntry[] }
  | { readonly sessionUpdate: "commands"; readonly commands: readonly Command[] }
  | { readonly sessionUpdate: "options"; readonly options: readonly Option[] }
  | {
      readonly sessionUpdate: "state";
      readonly state: "running" | "requires_action" | "idle";
      readonly ending?: Ending;
    };

export interface Choosing {
  readonly title: string;
  /** Markdown. */
  readonly description: string;
  readonly call: CallReport;
  /** Whether `call` is a tool call that the editor shows already, and not a stand-in for a question. */
  readonly isRealCall: boolean;
  readonly options: PermissionOption[];
}

export interface Buffers {
  read(path: string): Promise<string>;
  write?: ((path: string, content: string) => Promise<unknown>) | undefined;
}

export type Form = Pick<Extract<CreateElicitationRequest, { mode: "form" }>, "message"> & {
  readonly requestedSchema: {
    readonly type: "object";
    readonly properties: { readonly answer: { type: "string"; default?: string; enum?: string[] } };
    readonly required: string[];
  };
};

export interface Editor {
  send(update: Update): void;
  /** Resolves to the id of the chosen option. */
  choose(choosing: Choosing, signal: AbortSignal): Promise<string | undefined>;
  /** Resolves to the editor's response. Absent if it shows no forms. */
  readonly fill?: ((form: Form, signal: AbortSignal) => Promise<unknown>) | undefined;
  readonly buffers?: Buffers | undefined;
}

const [AUTH_REQUIRED, INVALID_PARAMS, INTERNAL] = [-32000, -32602, -32603];

/** Editors show an error's message and little else, so the remedy goes there too. */
export function protocolError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const code = codeOf(error);
  const usual = error instanceof UsageError ? INVALID_PARAMS : INTERNAL;
  return new RequestError(code === "no_model" || code === "missing_key" ? AUTH_REQUIRED : usual, explain(error), {
    code,
  });
}

export async function answering<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw protocolError(error);
  }
}

export const badParams = (problem: string): UsageError => new UsageError(problem, { code: "bad_arguments" });

/** A lost connection ends the program by itself. */
export const ignore = (): undefined => undefined;

export const SET_UP = { type: "terminal" as const, name: "Set up a model", args: ["--setup"] };
