// Inside the daemon: sees each running agent to its end, from wherever its session stands.
import { setTimeout as sleep } from "node:timers/promises";
import { explain, Host, TenonError, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { ChatLeaving } from "tenon/plugin-api/chat";
import { HeadlessFinishing } from "tenon/plugin-api/headless";
import { carriedOptions } from "tenon/plugin-api/kit/carried-flags";
import { startDeadline } from "tenon/plugin-api/kit/deadline";
import { textOf } from "tenon/plugin-api/kit/text";
import { ChatIdle, LiveChats, type LiveChat } from "tenon/plugin-api/live";
import type { AgentRecord, Store } from "./store.ts";

const TICK_MS = 500;
/** Work that brings the daemon down must not do so for ever. */
const MAX_STARTS = 20;
const RESTARTED =
  "tenon was restarted while you worked. Commands that were running have ended. Go on with the objective.";

export const isAgentDoor = (door: string): boolean => door === "agent" || door === "cron";

async function begin({ chat }: LiveChat, { prompt, carried }: AgentRecord): Promise<void> {
  const { messages } = chat.session.conversation;
  const last = messages.at(-1);
  if (!last) chat.session.log.name = carried.flags["name"];
  if (!last) await chat.send(prompt);
  else if (last.role !== "assistant" || last.stopReason !== "stop")
    chat.session.tell({ customType: "daemon_restarted", content: RESTARTED }, { wake: true });
}

/** As a headless run does, this waits for background jobs and tasks. Resolves to nothing if it was interrupted. */
async function answerOf(session: Session): Promise<string | undefined> {
  const first = await session.settled();
  if (first.error) throw first.error;
  if (first.status === "aborted") return undefined;
  const { failure } = await session.scope.transform(HeadlessFinishing, { signal: session.closing, progress: () => {} });
  const error = failure ?? (await session.settled()).error;
  if (error) throw error;
  return textOf(session.conversation.messages.findLast(({ role }) => role === "assistant")?.content ?? []);
}

export class Supervisor {
  readonly #store: Store;
  /** Each resolves once the agent's session is open, or it has failed. */
  readonly #starting = new Map<string, Promise<void>>();

  constructor(store: Store) {
    this.#store = store;
  }

  async run(scope: Scope, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.#store.fireDue(Date.now());
      for (const agent of this.#store.agents.where("body ->> 'status' = 'running'")) void this.takeUp(agent, scope);
      await sleep(TICK_MS, undefined, { signal }).catch(() => {});
    }
    await Promise.all(this.#starting.values());
  }

  takeUp(agent: AgentRecord, scope: Scope): Promise<void> {
    const release = agent.status === "running" && !this.#starting.has(agent.id) ? this.#store.lock(agent) : undefined;
    if (release) {
      const started = new Promise<void>((resolve) => {
        this.#supervise(agent.id, scope, resolve)
          .catch((error: unknown) => scope.use(Host).warn(`Agent ${agent.id}: ${explain(error)}`, error))
          .finally(() => {
            this.#starting.delete(agent.id);
            release();
            resolve();
          });
      });
      this.#starting.set(agent.id, started);
    }
    return this.#starting.get(agent.id) ?? Promise.resolve();
  }

  async #supervise(id: string, scope: Scope, onStarted: () => void): Promise<void> {
    const agent = this.#store.agents.update(id, ({ starts }) => ({ starts: starts + 1 }));
    let live: LiveChat | undefined;
    try {
      if (agent.starts > MAX_STARTS)
        throw new TenonError(`It was interrupted ${MAX_STARTS} times.`, { code: "stopped" });
      const door = agent.scheduleId ? "cron" : "agent";
      const options = { ...carriedOptions(agent.carried, id), door, unattended: door === "cron" };
      live = await (await scope.load(LiveChats)).open(scope, { ...options, target: { kind: "named", id } });
      await this.#work(agent, live, onStarted);
    } catch (error) {
      // If it is the daemon that stops, the agent goes on at the next start.
      if (!live?.chat.session.closing.aborted) this.#store.end(id, "failed", explain(error));
    }
    if (live?.chat.session.log.id === id) await live.chat.close();
  }

  async #work(agent: AgentRecord, live: LiveChat, onStarted: () => void): Promise<void> {
    const { session } = live.chat;
    const late = new AbortController();
    const deadline = startDeadline(agent.carried.flags["timeout"], late);
    const watching = setInterval(() => {
      if (late.signal.aborted) this.#store.end(agent.id, "failed", explain(late.signal.reason));
      if (this.#store.agents.get(agent.id).status !== "running") void live.chat.close();
    }, TICK_MS);
    session.scope.on(ChatIdle, () => ({ reason: "It is a background agent's." }));
    session.scope.on(ChatLeaving, () => ({
      reason: "A background agent stays in its session.",
      remedy: `\`tenon agent stop ${agent.id}\` ends it.`,
    }));
    session.scope.onDispose(() => [deadline, watching].forEach(clearTimeout));
    await begin(live, agent);
    onStarted();
    const answer = await answerOf(session);
    if (!session.closing.aborted) this.#store.end(agent.id, answer === undefined ? "stopped" : "done", answer);
  }
}
