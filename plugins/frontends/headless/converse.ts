import { addAbortListener } from "node:events";
import { TenonError } from "tenon/plugin-api";
import type { Input, RunResult, Session } from "tenon/plugin-api/agent";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Display } from "./display.ts";
import type { Tally } from "./tally.ts";

export interface Conversing {
  readonly session: Session;
  readonly signal: AbortSignal;
  readonly display: Display;
  readonly tally: Tally;
  readonly jobWaitMs: number;
}

/** Half of a reply that failed is no answer. */
const answerOf = ({ reply }: RunResult): string => (reply && reply.stopReason !== "error" ? textOf(reply.content) : "");

/** Sends one prompt, and sees it and the background jobs that it starts to the end. Throws if it fails. */
export async function converse(input: Input, context: Conversing): Promise<string> {
  const { session, signal, tally } = context;
  signal.throwIfAborted();
  const first = await session.prompt(input);
  tally.reply = answerOf(first);
  const result = first.status === "done" ? await awaitJobs(context) : first;
  tally.reply = answerOf(result);
  signal.throwIfAborted();
  if (result.status === "done") return tally.reply;
  throw result.error ?? new TenonError("The run was aborted by a plugin.", { code: "aborted" });
}

/** The limit counts only time in which the model has nothing to do. */
async function awaitJobs({ session, signal, display, jobWaitMs }: Conversing): Promise<RunResult> {
  if (session.jobs.length === 0) return session.settled();
  let timer: NodeJS.Timeout | undefined;
  let unsubscribe: (() => void) | undefined;
  let onAbort: Disposable | undefined;
  const cutShort = new Promise<never>((_, reject) => {
    const wait = (): void => {
      if (session.jobs.length > 0) display.progress(`Waiting for ${session.jobs.join(", ")}`);
      timer = setTimeout(() => reject(stillRunning(session, jobWaitMs)), jobWaitMs);
    };
    wait();
    unsubscribe = session.subscribe(({ type }) => {
      if (type === "agent_start") clearTimeout(timer);
      if (type === "agent_settled") wait();
    });
    onAbort = addAbortListener(signal, () => reject(signal.reason));
  });
  try {
    return await Promise.race([session.settled(), cutShort]);
  } finally {
    clearTimeout(timer);
    unsubscribe?.();
    onAbort?.[Symbol.dispose]();
  }
}

function stillRunning(session: Session, waitedMs: number): TenonError {
  return new TenonError(
    `Ended ${session.jobs.join(", ")}, still running ${waitedMs / 1000} s after the model stopped.`,
    {
      code: "job_timeout",
      remedy: "To wait longer, raise the headless.jobWaitMs setting.",
    },
  );
}
