// One message to a remote agent, and all that follows until its task comes to rest.
import { setTimeout } from "node:timers/promises";
import {
  Role,
  SendMessageRequest,
  Task,
  TaskState,
  taskStateToJSON,
  type Message,
  type StreamResponse,
} from "@a2a-js/sdk";
import type { Client } from "@a2a-js/sdk/client";
import { TenonError } from "tenon/plugin-api";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { hasEnded, isAtRest, textIn } from "../protocol.ts";
import type { RemoteAgent } from "../settings.ts";

const POLL_MS = 1000;
const CANCEL_MS = 2000;
const DEFAULT_TIMEOUT_SECONDS = 1800;

export interface Outcome {
  /** Such as `completed` or `input-required`. */
  readonly state: string;
  readonly taskId: string;
  readonly contextId: string;
  readonly text: string;
}

export function outcomeOf({ id, contextId, status, artifacts, history }: Task): Outcome {
  const state = taskStateToJSON(status?.state ?? 0)
    .replace("TASK_STATE_", "")
    .replace("_", "-")
    .toLowerCase();
  const texts = [...artifacts, status?.message].map((each) => textIn(each?.parts)).filter(Boolean);
  const last = history.findLast(({ role }) => role === Role.ROLE_AGENT);
  return { state, taskId: id, contextId, text: [...new Set(texts)].join("\n\n") || textIn(last?.parts) };
}

/** An agent may answer with a bare message, which counts as a task that is done. */
function apply(task: Task, { payload }: StreamResponse): void {
  if (!payload) return;
  if (payload.$case === "task") return void Object.assign(task, payload.value);
  task.id = payload.value.taskId;
  task.contextId = payload.value.contextId;
  if (payload.$case === "statusUpdate") task.status = payload.value.status;
  else if (payload.$case === "message")
    task.status = { state: TaskState.TASK_STATE_COMPLETED, message: payload.value, timestamp: undefined };
  else if (payload.value.artifact) {
    const { artifact, append } = payload.value;
    const known = task.artifacts.find(({ artifactId }) => artifactId === artifact.artifactId);
    if (known && append) for (const part of artifact.parts) known.parts.push(part);
    else if (known) known.parts = artifact.parts;
    else task.artifacts.push(artifact);
  }
}

export async function cancel(client: Client, { id, status }: Task): Promise<void> {
  if (!id || hasEnded(status?.state)) return;
  const request = { id, tenant: "", metadata: undefined };
  await client.cancelTask(request, { signal: AbortSignal.timeout(CANCEL_MS) }).catch(() => {});
}

export interface Waiting {
  readonly agent: RemoteAgent;
  readonly signal: AbortSignal;
  readonly onProgress?: (text: string) => void;
}

/** Whoever stops waiting, for whatever reason, cancels the task. */
export async function exchange(client: Client, message: Message, waiting: Waiting): Promise<Task> {
  const seconds = waiting.agent.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const signal = AbortSignal.any([waiting.signal, late]);
  const task = Task.fromJSON({});
  const connection = new AbortController();
  const request = { ...SendMessageRequest.fromJSON({}), message };
  const events = client.sendMessageStream(request, { signal: connection.signal });
  async function follow(): Promise<void> {
    for await (const event of events) {
      apply(task, event);
      if (signal.aborted) return;
      if (event.payload?.$case !== "statusUpdate") continue;
      if (isAtRest(task.status?.state)) return;
      waiting.onProgress?.(textIn(task.status?.message?.parts));
    }
  }
  const following = follow();
  try {
    await unlessAbandoned(following, signal, 0).catch((error: unknown) => {
      // A task outlives its stream, which a proxy may cut. Polling shows whether the agent is still there.
      if (!task.id || signal.aborted) throw error;
    });
    signal.throwIfAborted();
    if (!task.id && !task.status) throw new TenonError("The agent sent no answer.", { code: "a2a_failed" });
    while (!isAtRest(task.status?.state)) {
      await setTimeout(POLL_MS, undefined, { signal });
      Object.assign(task, await client.getTask({ id: task.id, tenant: "" }, { signal }));
    }
    return task;
  } catch (error) {
    // The first event, with the id to cancel by, may still be on its way.
    if (!task.id) await unlessAbandoned(following, signal, CANCEL_MS).catch(() => {});
    connection.abort();
    await cancel(client, task);
    if (!late.aborted) throw error;
    throw new TenonError(`The agent did not finish in ${seconds} s.`, {
      code: "a2a_timeout",
      remedy: "Raise its timeoutSeconds.",
    });
  }
}
