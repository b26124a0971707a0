import { Role, TaskState, type Message, type Task } from "@a2a-js/sdk";
import type { Client } from "@a2a-js/sdk/client";
import type { Scope } from "tenon/plugin-api";
import { Permissions } from "tenon/plugin-api/permissions";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { askedIn, newMessage, textIn, type Address, type Asked } from "../protocol.ts";
import { agentNamed } from "../settings.ts";
import { connect } from "./connect.ts";
import { cancel, exchange, outcomeOf, type Waiting } from "./exchange.ts";

const MAX_APPROVALS = 200;

/** The request for permission that a remote tenon waits on, if any. */
function approvalIn({ status }: Task): Asked | undefined {
  const asked = status?.state === TaskState.TASK_STATE_INPUT_REQUIRED ? askedIn(status.message) : undefined;
  return asked?.isApproval ? asked : undefined;
}

const mayAsk = async (scope: Scope): Promise<boolean> =>
  scope.has(Ui) && !(scope.has(Permissions) && (await scope.load(Permissions)).mode(scope) === "dont-ask");

/** The model never answers a request for permission: the user does, and without one it is refused. */
async function decide(
  name: string,
  task: Task,
  { options = [] }: Asked,
  { scope, signal }: ToolContext,
): Promise<string> {
  const view = textIn(task.status?.message?.parts);
  const question = { title: `The remote agent ${name} asks`, view, options, signal, approval: { callId: undefined } };
  return ((await mayAsk(scope)) ? await scope.use(Ui).select(question) : undefined) ?? options.at(-1) ?? "";
}

type Errand = Address & { readonly message: string };

async function begin(client: Client, errand: Errand, waiting: Waiting): Promise<Task> {
  if (!errand.taskId) return exchange(client, newMessage(Role.ROLE_USER, errand.message, errand), waiting);
  const task = await client.getTask({ id: errand.taskId, tenant: "" }, { signal: waiting.signal });
  if (task.status?.state !== TaskState.TASK_STATE_INPUT_REQUIRED)
    throw new Error(`That task has asked nothing: its state is ${outcomeOf(task).state}. Leave taskId out.`);
  return approvalIn(task) ? task : exchange(client, answerTo(task, errand.message), waiting);
}

/** It names the question, so that it cannot answer a later one. */
function answerTo({ id, contextId, status }: Task, text: string): Message {
  const asked = askedIn(status?.message);
  return newMessage(Role.ROLE_USER, text, { taskId: id, contextId }, asked && { questionId: asked.questionId });
}

export async function dispatch(name: string, errand: Errand, context: ToolContext): Promise<ToolOutput> {
  const { scope, signal, update } = context;
  const agent = agentNamed(name, scope);
  const client = await connect(agent, scope, signal);
  const waiting = { agent, signal, onProgress: update };
  let task = await begin(client, errand, waiting);
  for (let count = 0, asked = approvalIn(task); asked; count++, asked = approvalIn(task)) {
    const answer = count < MAX_APPROVALS ? await decide(name, task, asked, context) : undefined;
    if (signal.aborted || answer === undefined) {
      await cancel(client, task);
      signal.throwIfAborted();
      throw new Error(`The agent asked for permission over ${MAX_APPROVALS} times, so its task was cancelled.`);
    }
    task = await exchange(client, answerTo(task, answer), waiting);
  }
  const outcome = outcomeOf(task);
  const { text, ...facts } = outcome;
  const isError = !["completed", "input-required"].includes(outcome.state);
  return { text: `${JSON.stringify(facts)}\n${text}`, isError, value: outcome };
}
