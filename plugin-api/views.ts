// What a plugin wants shown, as plain data that any frontend can draw. Every string is text, never markup or escapes.
import type { CustomMessage, ToolCall, ToolResultMessage } from "./messages.ts";
import { definePoint } from "./tokens.ts";

export type Tone = "accent" | "muted" | "success" | "warning" | "error";

export interface ListItem {
  readonly text: string;
  readonly mark?: "todo" | "doing" | "done" | "failed";
  readonly depth?: number;
}

export type View =
  | string
  | { readonly type: "text"; readonly text: string; readonly tone?: Tone }
  | { readonly type: "markdown"; readonly text: string }
  | { readonly type: "code"; readonly text: string; readonly language?: string }
  /** A unified diff of any number of files. */
  | { readonly type: "diff"; readonly text: string }
  | { readonly type: "table"; readonly head?: readonly string[]; readonly rows: readonly (readonly string[])[] }
  | { readonly type: "list"; readonly items: readonly ListItem[] }
  | { readonly type: "group"; readonly title?: string; readonly children: readonly View[] };

export interface Card {
  /** One line, shown after the tool's name. */
  readonly summary: string;
  readonly body?: View | undefined;
}

/** `result` is absent while the call runs, and the arguments may be invalid. */
export type ToolRenderer = (call: Pick<ToolCall, "name" | "arguments">, result?: ToolResultMessage) => Card;

/** Named after its tool. */
export const ToolRenderers = definePoint<ToolRenderer>("toolRenderers");

/** Returning nothing hides the notice. */
export type NoticeRenderer = (notice: CustomMessage) => View | undefined;

/** Named after a notice's `customType`. */
export const NoticeRenderers = definePoint<NoticeRenderer>("noticeRenderers");
