import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, Settings, TenonError } from "tenon/plugin-api";
import { RequestGuard, type Input, type RunResult, type Session } from "tenon/plugin-api/agent";
import { textOf } from "tenon/plugin-api/kit/text";

const Limits = defineSetting<{ readonly maxTurns: number; readonly jobWaitMs: number }>("threads");

export async function ask(thread: Session, input: Input, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const { maxTurns, jobWaitMs } = thread.scope.use(Settings).get(Limits);
  let turns = 0;
  const unguard = thread.scope.on(RequestGuard, () =>
    ++turns > maxTurns ? { reason: `the task has used its ${maxTurns} turns (threads.maxTurns).` } : undefined,
  );
  const abort = (): void => void thread.abort();
  signal.addEventListener("abort", abort);
  try {
    const { status, reply, error } = await finish(thread, input, jobWaitMs, signal);
    if (status === "done" && !signal.aborted) return textOf(reply?.content ?? []) || "(It gave no answer.)";
    throw error ?? new TenonError("The thread was stopped before it had finished.", { code: "aborted" });
  } finally {
    signal.removeEventListener("abort", abort);
    unguard();
  }
}

/** A model may stop in order to wait for a background command, or may have left a server running for good. */
async function finish(thread: Session, input: Input, jobWaitMs: number, signal: AbortSignal): Promise<RunResult> {
  let result = await thread.prompt(input);
  while (result.status === "done" && thread.jobs.length > 0 && !signal.aborted) {
    const waited = sleep(jobWaitMs, undefined, { signal, ref: false }).catch(() => undefined);
    const settled = await Promise.race([thread.settled(), waited]);
    if (!settled && !thread.busy)
      return { ...result, reply: thread.conversation.messages.findLast((message) => message.role === "assistant") };
    result = settled ?? result;
  }
  return result;
}
