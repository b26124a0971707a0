import { addAbortListener } from "node:events";
import { explain, type Scope } from "tenon/plugin-api";
import type { RunResult, Session } from "tenon/plugin-api/agent";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Message } from "tenon/plugin-api/messages";
import { ProviderError } from "tenon/plugin-api/providers";
import type { JobContext, ThreadJob, ThreadResult } from "tenon/plugin-api/task-executor";
import { Threads } from "tenon/plugin-api/threads";
import { Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { discardCopy, makeCopy } from "./copies.ts";
import { limit } from "./limits.ts";

const TURN = "task_turn";
const RESUME = "You were interrupted. Check where things stand, and go on.";

/** The messages of the job's exchange, if it has begun. */
function exchangeOf({ log }: Session, turn: number): Message[] {
  const path = pathTo(log.tree(), log.entries.at(-1)?.id ?? null);
  const at = path.findLastIndex((entry) => entry.type === "custom" && entry.customType === TURN && entry.data === turn);
  return at < 0 ? [] : path.slice(at).flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
}

/** Nothing unless the exchange has come to its end. */
function resultOf(messages: readonly Message[], { tools }: ThreadJob): ThreadResult | undefined {
  const last = messages.at(-1);
  if (last?.role !== "assistant" || last.stopReason !== "stop") return undefined;
  const succeeded = new Set(
    messages.map((message) => message.role === "toolResult" && !message.isError && message.toolCallId),
  );
  const calls = messages
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .filter((block) => block.type === "toolCall")
    .filter(({ id, name }) => succeeded.has(id) && tools.some((tool) => tool.name === name));
  return {
    ended: "done",
    text: textOf(last.content),
    calls: Object.fromEntries(calls.map((call) => [call.name, call.arguments])),
  };
}

function failureOf({ error }: RunResult, progressed: boolean): ThreadResult {
  if (!error) return { ended: "failed", text: "The thread's turn was aborted before it finished." };
  if (!(error instanceof ProviderError) || error.kind !== "account")
    return {
      ended: ["stopped", "budget_exceeded"].includes(error.code) ? "stopped" : "failed",
      text: explain(error),
      byProvider: error instanceof ProviderError,
    };
  const kind = error.status === 401 || error.status === 403 ? "auth" : "quota";
  return {
    ended: "account",
    kind,
    text: error.message,
    resetsAt: error.retryAfterMs && Date.now() + error.retryAfterMs,
    progressed,
  };
}

/** Passes signs of life on. The function says whether the model has answered. */
function watch(thread: Session, context: JobContext): () => boolean {
  let [callsRunning, isCompacting, progressed] = [0, false, false];
  thread.subscribe((event) => {
    if (event.type === "tool_execution_start") callsRunning++;
    else if (event.type === "tool_execution_end") callsRunning--;
    else if (event.type === "compaction_start" || event.type === "compaction_end")
      isCompacting = event.type === "compaction_start";
    else if (event.type === "turn_end") progressed ||= event.message.stopReason !== "error";
    else if (event.type !== "message_end" && event.type !== "message_update") return;
    context.onActivity({ callsRunning, isCompacting });
  });
  return () => progressed;
}

async function converse(thread: Session, job: ThreadJob, context: JobContext): Promise<ThreadResult> {
  const earlier = exchangeOf(thread, job.turn);
  const finished = resultOf(earlier, job);
  if (finished) return finished;
  const hasBegun = earlier.some(({ role }) => role === "user");
  const isNew = thread.conversation.messages.length === 0;
  if (!hasBegun) thread.append({ type: "custom", customType: TURN, data: job.turn });
  const hasProgressed = watch(thread, context);
  context.signal.throwIfAborted();
  const onAbort = addAbortListener(context.signal, () => void thread.abort());
  const run = await thread.prompt(
    hasBegun ? RESUME : [isNew && job.briefing, job.message].filter(Boolean).join("\n\n") || RESUME,
  );
  const last = run.status === "done" && thread.jobs.length > 0 ? await afterJobs(thread, context.signal) : run;
  onAbort[Symbol.dispose]();
  return (last.status === "done" && resultOf(exchangeOf(thread, job.turn), job)) || failureOf(last, hasProgressed());
}

/** A thread that stops for a background command is waiting for it. One that left a server running is done. */
async function afterJobs(thread: Session, signal: AbortSignal): Promise<RunResult> {
  signal.throwIfAborted();
  return thread.prompt(
    `These still run, and will be ended with your turn: ${thread.jobs.join(", ")}. ` +
      "If you need their result, wait for it with a command. Otherwise give your final answer again.",
  );
}

function addTools(scope: Scope, { tools }: ThreadJob, context: JobContext): void {
  for (const { name, description, parameters } of tools) {
    scope.contribute(Tools, name, {
      description,
      input: parameters,
      exposure: "model-only",
      // Publishing must come after the commands that were called before it.
      effects: (): [] | [{ kind: "read"; path: string }] =>
        name === "pull_request" ? [{ kind: "read", path: "." }] : [],
      run: async (input: Readonly<Record<string, unknown>>) => ({ text: await context.callTool(name, input) }),
    });
  }
}

export async function runThread(job: ThreadJob, context: JobContext, root: Scope): Promise<ThreadResult> {
  const { scope } = context;
  const { role, label, model, isolated } = job;
  let thread: Session | undefined;
  try {
    thread = await scope.use(Threads).open(scope, {
      role,
      label,
      model,
      id: job.thread,
      taskId: job.taskId,
      round: job.round,
      cwd: isolated ? await makeCopy(job, context) : job.place.cwd,
      unattended: isolated || !scope.has(Ui),
      async setUp(own) {
        addTools(own, job, context);
        await limit(own, job);
      },
    });
    return await converse(thread, job, context);
  } finally {
    await thread?.close();
    if (isolated) await discardCopy(job, root);
  }
}
