import { setTimeout as sleep } from "node:timers/promises";
import { explain, TenonError } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { oneLine, shortened } from "tenon/plugin-api/kit/text";
import type { ModelMessage } from "tenon/plugin-api/messages";
import { Threads } from "tenon/plugin-api/threads";
import { Ui } from "tenon/plugin-api/ui";
import { followCalls, openHelper, permittedRole } from "tenon/plugin-api/kit/helper-threads";

const MAX_RUNNING = 8;
const MAX_ANSWER = 50_000;
const RECORD = "subagent";

/** What the parent's log keeps, so that a resumed session can go on with its subagents. */
interface Hired {
  readonly id: string;
  readonly threadId: string;
  readonly role: string;
  readonly task: string;
}

interface Member extends Hired {
  status: string;
  /** Open while it works. It stays open afterwards only if nothing is stored. */
  thread?: Session | undefined;
  work?: Work | undefined;
}

interface Work {
  readonly controller: AbortController;
  /** Tasks that came while the thread could not be steered. */
  readonly tasks: string[];
  done?: Promise<string>;
}

/** The subagents of one session. Each answer reaches the model once, as the notice of a background job. */
export class Crew {
  readonly #parent: Session;
  readonly #members = new Map<string, Member>();

  constructor(parent: Session) {
    this.#parent = parent;
    for (const entry of parent.log.tree()) {
      if (entry.type !== "custom" || entry.customType !== RECORD) continue;
      const hired = entry.data as Hired;
      this.#members.set(hired.id, { ...hired, status: "idle" });
    }
    parent.scope.onDispose(() => this.stop("all"));
  }

  /** Each one's id, role, status and first task. */
  rows(): string[][] {
    return [...this.#members.values()].map(({ id, role, status, task }) => [id, role, status, task]);
  }

  async spawn(task: string, asked: string | undefined): Promise<string> {
    const role = await permittedRole(this.#parent.scope, asked);
    this.#checkRoom();
    const hired: Hired = { id: `a${this.#members.size + 1}`, threadId: randomHex(24), role, task: oneLine(task, 80) };
    this.#parent.append({ type: "custom", customType: RECORD, data: hired });
    this.#members.set(hired.id, { ...hired, status: "idle" });
    this.send(hired.id, task);
    return hired.id;
  }

  send(id: string, task: string): void {
    const member = this.#find(id);
    if (member.work && member.thread?.busy && !member.work.controller.signal.aborted) return member.thread.steer(task);
    if (member.work) return void member.work.tasks.push(task);
    this.#checkRoom();
    const work: Work = (member.work = { controller: new AbortController(), tasks: [task] });
    member.status = "running";
    this.#showCount();
    work.done = this.#carryOut(member, work);
    this.#parent.watch({ label: `subagent ${id}`, done: work.done });
  }

  async stop(id: string): Promise<void> {
    const works = (id === "all" ? this.#running() : [this.#find(id)]).flatMap(({ work }) => work ?? []);
    for (const { controller } of works) controller.abort();
    for (const { done } of works) await done;
  }

  /** For that one or, without an id, for the first to end. */
  async wait(id: string | undefined, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const ends = (id === undefined ? this.#running() : [this.#find(id)]).flatMap(({ work }) => work?.done ?? []);
    if (ends.length > 0) await Promise.race([...ends, sleep(timeoutMs, undefined, { signal, ref: false })]);
  }

  async messages(id: string): Promise<readonly ModelMessage[]> {
    const member = this.#find(id);
    if (member.thread || member.work) return member.thread?.conversation.messages ?? [];
    const thread = await this.#open(member);
    await thread.close();
    return thread.conversation.messages;
  }

  /** Resolves to the notice, and never rejects. */
  async #carryOut(member: Member, { controller: { signal }, tasks }: Work): Promise<string> {
    const answers: string[] = [];
    let status = "finished";
    try {
      // Closing takes time, in which another task may come.
      while (tasks.length > 0) answers.push(await this.#answer(member, tasks, signal));
    } catch (error) {
      status = signal.aborted ? "stopped" : "failed";
      if (!signal.aborted) answers.push(explain(error));
    }
    member.status = status;
    member.work = undefined;
    this.#showCount();
    return [`Subagent ${member.id} (${member.role}) ${status}.`, shortened(answers.join("\n\n"), MAX_ANSWER)]
      .join("\n")
      .trim();
  }

  async #answer(member: Member, tasks: string[], signal: AbortSignal): Promise<string> {
    const { scope } = this.#parent;
    const thread = (member.thread ??= await this.#open(member));
    const unfollow = followCalls(thread, (line) => (member.status = `running: ${line}`));
    try {
      return await scope.use(Threads).ask(thread, tasks.splice(0).join("\n\n"), signal);
    } finally {
      unfollow();
      if (!scope.use(Args).has("no-session")) {
        member.thread = undefined;
        await thread.close();
      }
    }
  }

  #open({ id, role, threadId }: Member): Promise<Session> {
    return openHelper(this.#parent.scope, { role, label: `Subagent ${id} (${role})`, id: threadId });
  }

  #running(): Member[] {
    return [...this.#members.values()].filter(({ work }) => work);
  }

  #checkRoom(): void {
    if (this.#running().length < MAX_RUNNING) return;
    throw new TenonError(`${MAX_RUNNING} subagents are running.`, {
      code: "too_many_subagents",
      remedy: "Wait for one to end.",
    });
  }

  #find(id: string): Member {
    const member = this.#members.get(id);
    if (member) return member;
    const remedy =
      this.#members.size > 0 ? `The subagents are: ${[...this.#members.keys()].join(", ")}.` : "None has been started.";
    throw new TenonError(`There is no subagent "${id}".`, { code: "unknown_subagent", remedy });
  }

  #showCount(): void {
    const [{ scope }, count] = [this.#parent, this.#running().length];
    const text = count === 1 ? "1 subagent" : `${count} subagents`;
    if (scope.has(Ui))
      scope.use(Ui).place("status", "subagents", count > 0 ? { type: "text", tone: "accent", text } : undefined);
  }
}
