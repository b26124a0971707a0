// Keeps the coordinator up with a job: its threads' entries, their costs and its files go along with every call.
import pLimit from "p-limit";
import type { Scope } from "tenon/plugin-api";
import { RequestGuard, Session } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { CallWrappers, type CallWrapper } from "tenon/plugin-api/models";
import { Sessions, type SessionLog } from "tenon/plugin-api/sessions";
import type { Activity } from "tenon/plugin-api/task-executor";
import { Thread } from "tenon/plugin-api/threads";
import { MAX_CHARACTERS } from "../pieces.ts";
import type { Batch, Calls, Files, InputOf, Settlement } from "../protocol.ts";
import type { Link } from "./link.ts";

/** Between calls: how soon new entries are reported, and how soon a mere sign of life is. */
const [ENTRIES_MS, ACTIVITY_MS] = [3000, 60_000];

export class Reporter {
  readonly #link: Link;
  readonly #sendFiles: () => Promise<Files>;
  readonly #inTurn = pLimit(1);
  readonly #timer = setInterval(() => this.#tick(), ENTRIES_MS);
  /** For each log, how many of its entries the coordinator has. */
  readonly #logs = new Map<SessionLog, number>();
  readonly #settlements = new Set<Settlement>();
  /** The sessions whose next request starts a turn. */
  readonly #turns = new Set<Session>();
  #files: Files;
  #activity: Activity | undefined;
  #serial = 0;
  #isTicking = false;
  #reportedAt = Date.now();

  /** It reports on all threads under `scope`. */
  constructor(link: Link, scope: Scope, files: Files, sendFiles: () => Promise<Files>) {
    this.#link = link;
    this.#files = files;
    this.#sendFiles = sendFiles;
    const own = scope.use(Sessions);
    scope.provide(Sessions, {
      open: (target, inner) =>
        target.kind === "thread" ? this.#borrow(own, target.id ?? randomHex(16), inner) : own.open(target, inner),
    });
    scope.on(RequestGuard, (_, inner) => void this.#turns.add(inner.use(Session)));
    scope.contribute(CallWrappers, "coordinator", (request, next) => this.#admit(request, next));
  }

  readonly onActivity = (activity: Activity): void => void (this.#activity = activity);

  async call<Name extends keyof Calls>(name: Name, input: InputOf<Name>): Promise<ReturnType<Calls[Name]>> {
    this.#reportedAt = Date.now();
    const [batch, acknowledge] = await this.#inTurn(() => this.#smallBatch(name !== "admit")).catch((error: unknown) =>
      Promise.reject(this.#link.fail(error)),
    );
    const value = await this.#link.call(name, input, batch);
    acknowledge();
    return value;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #unreported(): Batch["entries"] {
    return [...this.#logs].flatMap(([log, known]) =>
      log
        .tree()
        .slice(known)
        .map((entry) => ({ thread: log.id, entry })),
    );
  }

  /** A large one goes ahead, alone. Otherwise each call made meanwhile would send it again, and slow it further. */
  async #smallBatch(isChange: boolean): Promise<[Batch, acknowledge: () => void]> {
    const [batch, acknowledge] = await this.#batch(isChange);
    if (JSON.stringify(batch).length <= MAX_CHARACTERS) return [batch, acknowledge];
    await this.#link.call("report", null, batch);
    acknowledge();
    return this.#batch(false);
  }

  /** The files are read after the entries, and only if something may have changed them. */
  async #batch(isChange: boolean): Promise<[Batch, acknowledge: () => void]> {
    const [entries, settlements, activity] = [this.#unreported(), [...this.#settlements], this.#activity];
    const lengths = [...this.#logs.keys()].map((log) => [log, log.tree().length] as const);
    this.#activity = undefined;
    const hasResults = entries.some(({ entry }) => entry.type === "message" && entry.message.role === "toolResult");
    if (isChange || hasResults) this.#files = await this.#sendFiles();
    const acknowledge = (): void => {
      for (const [log, length] of lengths) this.#logs.set(log, Math.max(length, this.#logs.get(log) ?? 0));
      for (const settlement of settlements) this.#settlements.delete(settlement);
    };
    return [{ serial: ++this.#serial, files: this.#files, entries, settlements, activity }, acknowledge];
  }

  #tick(): void {
    if (this.#isTicking) return;
    const quiet = Date.now() - this.#reportedAt;
    const hasNews = this.#settlements.size + this.#unreported().length > 0;
    if (!(hasNews ? quiet >= ENTRIES_MS : this.#activity && quiet >= ACTIVITY_MS)) return;
    this.#isTicking = true;
    void this.call("report", null)
      .catch(() => {})
      .finally(() => (this.#isTicking = false));
  }

  /** A thread's log is the coordinator's. Here it is only in memory. */
  async #borrow(own: Sessions, id: string, scope: Scope): Promise<SessionLog> {
    const { role, label } = scope.use(Thread);
    const tree = await this.#link.call("open", { id, role, label });
    const log = await own.open({ kind: "unsaved", id, tree, headId: tree.at(-1)?.id ?? null, isBorrowed: true }, scope);
    this.#logs.set(log, tree.length);
    return log;
  }

  readonly #admit: CallWrapper = async (request, next) => {
    const { provider, id, cost, maxTokens, reasoning } = request.model;
    const [session, name] = [request.scope.use(Session), randomHex(16)];
    const admitted = await this.call("admit", {
      request: name,
      thread: session.log.id,
      model: { provider, id, cost, maxTokens, reasoning },
      isTurn: this.#turns.delete(session),
      webSearch: request.webSearch,
    });
    let settlement: Settlement = { request: name };
    try {
      const completion = await next({ ...request, model: { ...request.model, ...admitted } });
      const { message, error } = completion;
      settlement = { request: name, message, error: error && { kind: error.kind, status: error.status } };
      return completion;
    } finally {
      this.#settlements.add(settlement);
    }
  };
}
