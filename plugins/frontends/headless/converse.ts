import { addAbortListener } from "node:events";
import { TenonError } from "tenon/plugin-api";
import type { Input, RunResult, Session } from "tenon/plugin-api/agent";
import { HeadlessFinishing } from "tenon/plugin-api/headless";
import { textBlocks } from "tenon/plugin-api/kit/attachments";
import { textOf } from "tenon/plugin-api/kit/text";
import { Slash } from "tenon/plugin-api/slash";
import type { Display } from "./display.ts";
import type { Prompt } from "./prompts.ts";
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

/** Runs a slash command, or else sends the prompt. */
export async function carryOut({ attached, text }: Prompt, context: Conversing): Promise<void> {
  const { session, signal, tally, display } = context;
  const { scope } = session;
  const isCommand = text.startsWith("/") && scope.has(Slash);
  const result = isCommand ? await (await scope.load(Slash)).run(text, { scope, signal }) : undefined;
  const prompt = result ? result.prompt : text;
  const shown = result?.view ? (await import("tenon/plugin-api/kit/view-text")).viewText(result.view) : "";
  if (prompt === undefined) return void (tally.reply = shown);
  if (shown) display.progress(shown);
  await converse([...attached, ...(typeof prompt === "string" ? textBlocks(prompt) : prompt)], context);
}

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

/** Lets plugins see their own work to its end, and judge it. */
export async function finish({ session, signal, display, tally }: Conversing): Promise<void> {
  const progress = (line: string): void => display.progress(line);
  const { hasContinued, failure } = await session.scope.transform(HeadlessFinishing, { signal, progress });
  signal.throwIfAborted();
  const last = hasContinued ? await session.settled() : undefined;
  if (last?.reply) tally.reply = answerOf(last);
  const error = failure ?? last?.error;
  if (error) throw error;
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
