// The protocol's methods. The SDK's own handler records a task only while a request reads its events, and copies
// the whole task for each chunk of text.
import { randomUUID } from "node:crypto";
import {
  TaskState,
  type AgentCard,
  type CancelTaskRequest,
  type GetTaskRequest,
  type ListTasksRequest,
  type ListTasksResponse,
  type Message,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  type Task,
} from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import type { RouteContext } from "tenon/plugin-api/serve";
import { hasEnded, isAtRest, textIn } from "../protocol.ts";
import { Job, sessionIdOf } from "./job.ts";
import type { TaskStore } from "./store.ts";

export interface Tasks {
  readonly store: TaskStore;
  /** The tasks that this server runs, by id. */
  readonly jobs: Map<string, Job>;
}

type Events = AsyncGenerator<StreamResponse, void, undefined>;

const withHistory = (task: Task, length: number | undefined): Task =>
  length === undefined ? task : { ...task, history: length > 0 ? task.history.slice(-length) : [] };

const noPush = (): Promise<never> => Promise.reject(new PushNotificationNotSupportedError());

/** Answers one request of one caller. */
export class Handler implements A2ARequestHandler {
  readonly createTaskPushNotificationConfig = noPush;
  readonly getTaskPushNotificationConfig = noPush;
  readonly listTaskPushNotificationConfigs = noPush;
  readonly deleteTaskPushNotificationConfig = noPush;
  readonly #tasks: Tasks;
  readonly #card: AgentCard;
  readonly #route: RouteContext;
  readonly #caller: string;

  constructor(tasks: Tasks, card: AgentCard, route: RouteContext) {
    [this.#tasks, this.#card, this.#route, this.#caller] = [tasks, card, route, route.caller.name];
  }

  async getAgentCard(): Promise<AgentCard> {
    return this.#card;
  }

  async getAuthenticatedExtendedAgentCard(): Promise<never> {
    throw new UnsupportedOperationError("There is no extended card.");
  }

  async sendMessage(request: SendMessageRequest): Promise<Task> {
    const job = await this.#accept(request);
    if (!request.configuration?.returnImmediately && !isAtRest(job.task.status?.state))
      for await (const _ of job.follow(this.#route.signal));
    return withHistory(job.task, request.configuration?.historyLength);
  }

  async *sendMessageStream(request: SendMessageRequest): Events {
    const job = await this.#accept(request);
    if (isAtRest(job.task.status?.state)) yield { payload: { $case: "task", value: job.task } };
    else yield* job.follow(this.#route.signal);
  }

  async *resubscribe({ id }: SubscribeToTaskRequest): Events {
    yield* this.#running(id, UnsupportedOperationError).follow(this.#route.signal);
  }

  async getTask({ id, historyLength }: GetTaskRequest): Promise<Task> {
    return withHistory(this.#find(id), historyLength);
  }

  async listTasks(request: ListTasksRequest): Promise<ListTasksResponse> {
    const page = this.#tasks.store.list(request, this.#caller);
    return { ...page, tasks: page.tasks.map((task) => withHistory(task, request.historyLength)) };
  }

  async cancelTask({ id }: CancelTaskRequest): Promise<Task> {
    if (this.#find(id).status?.state !== TaskState.TASK_STATE_CANCELED)
      await this.#running(id, TaskNotCancelableError).stop(TaskState.TASK_STATE_CANCELED);
    return this.#find(id);
  }

  #find(id: string): Task {
    const job = this.#tasks.jobs.get(id);
    const task = job?.caller === this.#caller ? job.task : this.#tasks.store.load(id, this.#caller);
    if (task) return task;
    throw new TaskNotFoundError(`There is no task ${id}.`);
  }

  #running(id: string, Refusal: new (message: string) => Error): Job {
    if (hasEnded(this.#find(id).status?.state)) throw new Refusal(`The task ${id} has ended.`);
    const job = this.#tasks.jobs.get(id);
    if (job) return job;
    throw new Refusal(`The task ${id} runs in another server of this project.`);
  }

  async #accept({ message, configuration }: SendMessageRequest): Promise<Job> {
    if (!message?.messageId) throw new RequestMalformedError("message.messageId is required.");
    if (!textIn(message.parts)) throw new RequestMalformedError("The message is empty.");
    if (configuration?.taskPushNotificationConfig) return noPush();
    if (!message.taskId) return this.#start({ ...message, contextId: message.contextId || randomUUID() });
    const job = this.#running(message.taskId, UnsupportedOperationError);
    const { contextId, history } = job.task;
    if (message.contextId && message.contextId !== contextId)
      throw new RequestMalformedError(`The task belongs to the context ${contextId}.`);
    // An answer that is sent again must not answer the next question.
    if (!history.some(({ messageId }) => messageId === message.messageId)) job.answer(message);
    return job;
  }

  async #start(message: Message): Promise<Job> {
    const { jobs, store } = this.#tasks;
    const sessionId = sessionIdOf(this.#caller, message.contextId);
    const earlier = [...jobs.values()].find((job) => job.sessionId === sessionId);
    if (earlier?.hasEnded) return earlier.done.then(() => this.#start(message));
    if (earlier) throw new UnsupportedOperationError(`The task ${earlier.task.id} of this context has not ended.`);
    const job = new Job(this.#route.scope, store, this.#caller, message);
    jobs.set(job.task.id, job);
    void job.done.then(() => jobs.delete(job.task.id));
    return job;
  }
}
