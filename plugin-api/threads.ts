import type { Input, Session, SessionOptions } from "./agent.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export interface ThreadOptions extends Pick<SessionOptions, "cwd" | "setUp"> {
  readonly role: string;
  /** Names it to the user, in lists and in its questions. */
  readonly label: string;
  /** Continues the parent's thread with this id, or starts it under that id. */
  readonly id?: string;
  /** As `--model` takes it. The default is the role's, and then the parent's, with its server and key. */
  readonly model?: string | undefined;
  /** What searches can filter by. */
  readonly taskId?: string | undefined;
  readonly round?: string | undefined;
  /** Nothing is stored. */
  readonly throwaway?: boolean;
  /** Its questions go to nobody, so what needs approval is refused. */
  readonly unattended?: boolean;
}

/** Provided in a thread's scope. */
export interface Thread {
  readonly parent: Session;
  readonly role: string;
  readonly label: string;
  readonly unattended: boolean;
  /** It works in a checkout of its own, and may not write to its parent's. */
  readonly isApart: boolean;
  /** What `setUp` contributed and the role allows. They are declared whatever limits the parent's tools. */
  readonly ownTools: readonly string[];
}

export const Thread = defineService<Thread>("thread");

/**
 * Child sessions. One has no more permissions, tools or budget than its parent, and ends with it. Guards and
 * listeners on the parent's scope apply to it too, and can tell by `Thread`; its parent's subscribers do not hear it.
 */
export interface Threads {
  /** `scope` is the parent session's. The caller prompts the thread and aborts or closes it. Its `log.id` is its id. */
  open(scope: Scope, options: ThreadOptions): Promise<Session>;
  /** Gives an idle thread one task, within `threads.maxTurns`, and resolves to its answer. Rejects if it fails or is stopped. */
  ask(thread: Session, input: Input, signal: AbortSignal): Promise<string>;
  /** The open threads that the scope's session started. */
  list(scope: Scope): readonly Session[];
}

export const Threads = defineService<Threads>("threads");
