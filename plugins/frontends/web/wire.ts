// What the routes send to the page.
import type { OpenDialog, PlacedView } from "tenon/plugin-api/live";
import type { TaskStatus } from "tenon/plugin-api/tasks";
import type { Card, View } from "tenon/plugin-api/views";

export interface CallItem extends Card {
  readonly kind: "call";
  readonly name: string;
  /** `skipped` never got a result. */
  readonly state: "waiting" | "running" | "done" | "failed" | "skipped";
  /** The call as it was made, for whoever opens the card. */
  readonly input: View;
  readonly byUser: boolean;
  readonly images: number;
  /** The id of what it published. */
  readonly artifact?: string | undefined;
}

export type ItemBody =
  | { readonly kind: "prompt"; readonly text: string; readonly images: number }
  | { readonly kind: "prose" | "thought"; readonly text: string; readonly isLive: boolean }
  /** With a title, it starts folded. Without a view, it is hidden. */
  | { readonly kind: "note"; readonly view: View | undefined; readonly title?: string }
  | CallItem;

/** Ids rise in the order of the conversation. */
export type Item = ItemBody & { readonly id: number };

export interface ItemPage {
  readonly items: readonly Item[];
  readonly hasEarlier: boolean;
}

export interface Facts {
  readonly model: string;
  readonly thinking: string | undefined;
  /** From 0 to 1. */
  readonly contextUsed: number;
  readonly cost: number;
  readonly isBusy: boolean;
  /** What the run is doing, if the items do not tell. */
  readonly phase: string | undefined;
  readonly steering: readonly string[];
  readonly followUp: readonly string[];
  readonly dialog: OpenDialog | undefined;
  readonly placed: readonly PlacedView[];
}

export interface ChatState {
  readonly id: string;
  readonly title: string;
  /** Absent while the session can only be read. */
  readonly facts?: Facts;
  readonly whyReadOnly?: string;
}

export type Update =
  /** Comes first, and again when the conversation is another. Ids mean the same within one `epoch`. */
  | ({ readonly type: "reset"; readonly epoch: string; readonly state: ChatState } & ItemPage)
  | { readonly type: "item"; readonly item: Item }
  /** Replaces an item's text from `at` on. */
  | { readonly type: "text"; readonly id: number; readonly at: number; readonly text: string }
  | { readonly type: "drop"; readonly id: number }
  | { readonly type: "state"; readonly state: ChatState }
  | { readonly type: "draft_set" | "copied"; readonly text: string };

export interface SessionRow {
  readonly id: string;
  readonly title: string;
  readonly updatedAt: number;
  /** For a search: what was found in it. */
  readonly passage?: string;
  /** The rest is there only while it is open in this server. */
  readonly door?: string;
  readonly isBusy?: boolean;
  /** The title of the question that waits. */
  readonly asks?: string | undefined;
}

export interface Overview {
  readonly project: string;
  readonly sessions: readonly SessionRow[];
  readonly hasMore: boolean;
}

export type TaskNode = Pick<
  TaskStatus,
  "id" | "title" | "state" | "activity" | "dependsOn" | "goalState" | "summary" | "question" | "thread" | "owner"
> & {
  /** The length of the longest chain that leads to it. */
  readonly depth: number;
  readonly checks: readonly { readonly command: string; readonly passed: boolean | undefined }[];
  readonly branch: string | undefined;
};

export interface Graph {
  /** Empty for the orchestrator's. */
  readonly name: string;
  readonly tasks: readonly TaskNode[];
}

/** A choice is given by its place, since the page has its text only in a cleaned form. With nothing, it dismisses. */
export interface Answer {
  readonly choice?: number;
  readonly text?: string;
  readonly action?: string;
}
