// Chats that outlive a connection: any number of clients may watch one, and any of them may answer its questions.
import type { SessionOptions } from "./agent.ts";
import type { Chat } from "./chat.ts";
import type { SessionEvent } from "./events.ts";
import type { Scope, Undo } from "./scope.ts";
import { defineGuard, defineService, defineTransform } from "./tokens.ts";
import type { Picker, Question, Slot, TextRequest } from "./ui.ts";
import type { View } from "./views.ts";

/** A question that waits. Its id cannot be guessed, and is never used again. */
export type OpenDialog = { readonly id: string } & (
  | ({ readonly kind: "select" } & Omit<Question, "signal">)
  | ({ readonly kind: "pick" } & Omit<Picker, "signal">)
  | { readonly kind: "input"; readonly request: Omit<TextRequest, "signal"> }
);

export type WaitingQuestion = OpenDialog & { readonly sessionId: string; readonly door: string };

export interface PlacedView {
  readonly slot: Slot;
  readonly name: string;
  readonly view?: View | undefined;
}

/** What plugins do with the chat's `Ui`, and what becomes of the chat. All of it is JSON. */
export type LiveEvent =
  | SessionEvent
  | { readonly type: "dialog_opened"; readonly dialog: OpenDialog }
  | { readonly type: "dialog_closed"; readonly id: string }
  | { readonly type: "view_shown"; readonly view: View }
  | ({ readonly type: "view_placed" } & PlacedView)
  | { readonly type: "draft_set" | "copied" | "title_set"; readonly text: string }
  /** The chat has turned to another session, or opened its own again: draw it from the log. */
  | { readonly type: "session_opened"; readonly id: string }
  | { readonly type: "chat_closed" };

export interface LiveChat {
  readonly chat: Chat;
  /** The `door` that opened it. */
  readonly door: string;
  /** Oldest first. They wait until they are answered or their run ends, whether or not anybody watches. */
  readonly dialogs: readonly OpenDialog[];
  readonly placed: readonly PlacedView[];
  /** No value dismisses the dialog. False if it no longer waits, or the value is not one that it offers. */
  answer(dialogId: string, value: string | undefined, action?: string): boolean;
  /** The listener must not wait for its client. The chat stays open while it is watched, unless `keepsOpen` is false. */
  watch(listener: (event: LiveEvent) => void, options?: { readonly keepsOpen?: boolean }): Undo;
  /** Closes it now, unless it is watched or has work. */
  closeUnlessNeeded(): Promise<void>;
}

export interface LiveOptions extends Pick<SessionOptions, "target" | "cwd" | "model" | "settings" | "setUp"> {
  /** Who is opening it, such as `web` or `telegram`. */
  readonly door: string;
  /** The session has no `Ui`, so what needs approval is refused, as in a headless run. */
  readonly unattended?: boolean;
  /** Joins another door's chat as it is. If it opens its own, that ends its work and closes when another door asks. */
  readonly givesWay?: boolean;
}

/** A chat that nobody watches and that has nothing to do is closed after a while. Its session can be opened again. */
export interface LiveChats {
  /**
   * If the target is `named` or `existing` and that session is live, it is that chat, with the options that it has.
   * Another door's chat is closed first or, if it has work, the opening fails with `session_in_use`.
   * A session that a `named` target creates has the door as its role, so `tenon -c` passes it over.
   */
  open(scope: Scope, options: LiveOptions): Promise<LiveChat>;
  /** By the id of its current session. */
  get(sessionId: string): LiveChat | undefined;
  list(): readonly LiveChat[];
  /** Closes each chat, watched or not, once it has nothing to do. After a reload, that brings in the new settings. */
  retire(): void;
}

export const LiveChats = defineService<LiveChats>("live-chats");

/** Rewrites the options of a chat that is about to open. */
export const LiveOpening = defineTransform<LiveOptions>("live.opening");

/** A user's choices, such as the permission mode, which must outlast a chat that closes behind their back. */
export interface KeptChoices {
  /** It may come from an imported session, so use it only to narrow what is allowed. */
  get(name: string): string | undefined;
  set(name: string, value: string): void;
}

/** Provided in the scope of each session of a live chat. */
export const KeptChoices = defineService<KeptChoices>("kept-choices");

/** Asked in the scope of a session that runs no turn and no job. A refusal says that it still has work, and keeps it open. */
export const ChatIdle = defineGuard<undefined>("chat.idle");
