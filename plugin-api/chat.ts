import type { Input, Session, SessionOptions } from "./agent.ts";
import type { ToolResultMessage } from "./messages.ts";
import type { Scope, Undo } from "./scope.ts";
import type { SessionTarget } from "./sessions.ts";
import { defineGuard, defineNotice, defineService } from "./tokens.ts";
import type { Ui } from "./ui.ts";

/** `handled` is a command that sent no prompt. */
export type Disposition = "started" | "queued" | "handled";

export interface Suggestion {
  readonly label: string;
  readonly detail?: string | undefined;
  /** Replaces the text from `Suggestions.from` to the cursor. */
  readonly insert: string;
  /** Whether Enter also sends the line. */
  readonly sends?: boolean;
}

export interface Suggestions {
  readonly from: number;
  readonly items: readonly Suggestion[];
  /** Whether Enter takes the first item, or leaves what was typed alone. */
  readonly isEager: boolean;
}

/** One person's place at a frontend: the session that they see now, and what their typing means. */
export interface Chat {
  /** It changes with `open`. Take services from its scope, and keep none across a change. */
  readonly session: Session;
  /**
   * Runs a `/command`, `!command` or `!!command`, or sends a prompt with its `@file`s. While the model
   * works, a prompt steers it unless `followUp` is set. Resolves once the prompt is accepted or the
   * command has ended. A `!command` shows as tool events with `byUser`. Failures, those of the run included, are shown through `Ui`.
   */
  submit(input: Input, options?: { readonly followUp?: boolean }): Promise<void>;
  /** As `submit`, for programs: `!` and `@file` are ordinary text, and it rejects if the input is not accepted. */
  send(input: Input, options?: { readonly followUp?: boolean }): Promise<Disposition>;
  /** Completes `/commands`, their arguments and `@files`. `typed` is the text before the cursor. */
  suggest(typed: string): Promise<Suggestions | undefined>;
  /** Runs a `!command` or, if `isPrivate`, a `!!command`. */
  shell(
    command: string,
    options?: { readonly isPrivate?: boolean; readonly signal?: AbortSignal },
  ): Promise<ToolResultMessage | undefined>;
  /** Stops the run and any command. Resolves to the queued messages that were dropped. */
  interrupt(): Promise<string[]>;
  /** Opens another session and then closes this one, which stays if the opening fails. */
  open(options: Pick<SessionOptions, "target" | "cwd" | "model" | "settings">): Promise<void>;
  /**
   * Reloads settings and plugins, waits for a run to end, and opens the session again with the new ones.
   * Rejects, with the old ones still running, if they are broken.
   */
  reload(): Promise<void>;
  /** Called with each later session, before anything happens in it. */
  onSession(listener: (session: Session) => void): Undo;
  /** Resolves once the command line's last prompt has been sent. */
  readonly started: Promise<void>;
  /** Closes the session and resolves `closed`, on which the frontend exits. */
  close(): Promise<void>;
  readonly closed: Promise<void>;
}

/** Provided in the scope of each of the chat's sessions, like `Ui`. */
export const Chat = defineService<Chat>("chat");

/** Fires in the scope of each session that a chat turns to. Headless runs never fire it, so listening costs them nothing. */
export const ChatOpened = defineNotice<Session>("chat.opened");

/** Asked in a session's scope before its chat leaves it for another. A refusal fails `open` with the code `switch_refused`. */
export const ChatLeaving = defineGuard<SessionTarget>("chat.leaving");

export interface ChatOptions {
  readonly ui: Ui;
  /** With `false`, a missing model is an error, and nobody is asked to set one up. */
  readonly onboarding?: boolean;
  /** Called with each session's scope before the session opens. */
  readonly setUp?: SessionOptions["setUp"];
  /** The first session, in place of the command line's. The command line's prompts are then not sent. Later sessions keep its `settings`. */
  readonly session?: Parameters<Chat["open"]>[0];
  /** Its sessions have no `Ui` and fire no `ChatOpened`, as in a headless run. `ui` still hears of failures. */
  readonly unattended?: boolean | undefined;
}

export interface Chats {
  /**
   * Opens the session that the command line asks for. It may use `ui` to ask which, or to set up a model.
   * The command line's prompts start on the event loop's next turn, so subscribe to the session at once.
   */
  start(scope: Scope, options: ChatOptions): Promise<Chat>;
}

export const Chats = defineService<Chats>("chats");
