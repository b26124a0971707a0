import { explain, Host, TenonError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { Replan, TaskStatus } from "tenon/plugin-api/tasks";
import type { TaskInput } from "./declarations.ts";
import { approve, policyOf, specOf } from "./specs.ts";
import { lineOf } from "./text.ts";
import type { Call } from "./tools.ts";

interface ReplanInput extends Omit<Replan, "tasks"> {
  readonly tasks?: readonly (TaskInput & { readonly key: string; readonly from?: readonly string[] })[];
  readonly maxConcurrentThreads?: number;
  readonly stop?: boolean;
  readonly resume?: boolean;
}

const refuse = (message: string): TenonError =>
  new TenonError(`${message} Nothing was changed.`, { code: "task_refused" });

function runningIn({ graph, scope }: Call, { tasks = [], keep = [], drop = [] }: Replan): string[] {
  const own = scope.use(Session).log.id;
  const running = graph
    .list()
    .filter(({ state, owner, kind }) => state === "running" && owner === own && kind === "work");
  const named = new Set([...keep, ...drop.map(({ taskId }) => taskId), ...tasks.flatMap(({ from = [] }) => from)]);
  const forgotten = running.filter(({ id }) => !named.has(id)).map(({ id }) => id);
  if (forgotten.length > 0) throw refuse(`These are running, so keep, replace or drop them: ${forgotten.join(", ")}.`);
  return running.map(({ id }) => id);
}

function resumeAll({ graph }: Call, ids: readonly string[]): void {
  const isPaused = ({ state }: TaskStatus): boolean => state === "stopped" || state === "failed";
  for (const id of ids) if (isPaused(graph.get(id))) graph.send({ type: "rerun", id });
}

function resumeLater(call: Call, ids: readonly string[]): void {
  const { closing } = call.scope.use(Session);
  for (const id of ids) {
    call.graph
      .settled(closing, [id])
      .then(() => (closing.aborted || !isWrappedUp(call, id) ? undefined : resumeAll(call, [id])))
      .catch((error: unknown) => call.scope.use(Host).warn(explain(error), error));
  }
}

/** One that the user has stopped meanwhile stays so. */
const isWrappedUp = ({ graph }: Call, id: string): boolean =>
  /^stopped: .*\nMemo: /.test(graph.reports(id).at(-1)?.text ?? "");

async function wrapUp({ graph, signal }: Call, ids: readonly string[], reason: string): Promise<void> {
  for (const id of ids) graph.send({ type: "stop", id, reason: `Paused for a replan: ${reason}`, wrapUp: true });
  await graph.settled(signal, ids);
  signal.throwIfAborted();
  const failed = ids.find((id) => graph.get(id).state === "failed");
  if (failed) throw refuse(`${failed} could not save its work:\n${graph.reports(failed).at(-1)?.text}\n`);
}

export async function replan(input: ReplanInput, call: Call): Promise<string> {
  const { graph, scope } = call;
  const { tasks: entries = [], maxConcurrentThreads: maxThreads, stop = true, resume = true, ...rest } = input;
  const policy = await policyOf(scope);
  const tasks = await Promise.all(
    entries.map(async (entry) => ({ ...(await specOf(scope, entry, policy)), key: entry.key })),
  );
  const plan = { ...rest, tasks };
  graph.validate({ type: "replan", plan });
  if (maxThreads !== undefined) graph.validate({ type: "limit", maxThreads });
  if (tasks.length > 0) await approve(call, policy);

  const paused = stop ? runningIn(call, plan) : [];
  const { created, rewired, orphaned } = await wrapUp(call, paused, plan.reason)
    .then(() => graph.send({ type: "replan", plan }))
    .catch((error: unknown) => {
      resumeAll(call, paused);
      // After an interruption, some are still saving their work.
      if (call.signal.aborted) resumeLater(call, paused);
      throw error;
    });
  if (maxThreads !== undefined) graph.send({ type: "limit", maxThreads });
  if (resume) resumeAll(call, paused);
  const lines = (label: string, ids: readonly string[]): string[] =>
    ids.map((id) => `${label}: ${lineOf(graph.get(id), graph)}`);
  return [
    "Replanned.",
    ...lines("created", created),
    ...lines("rewired", rewired),
    ...lines("pull request left open", orphaned),
  ].join("\n");
}
