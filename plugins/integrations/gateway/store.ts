// What the gateways of one home share: who is paired, which messages have run, and small values.
import type { Scope } from "tenon/plugin-api";
import type { ChannelMessage, Errand } from "tenon/plugin-api/channels";
import { Redaction } from "tenon/plugin-api/redaction";
import { Storage, type Database } from "tenon/plugin-api/storage";
import { gatewayFile, projectOf } from "./configuration.ts";
import { Peers } from "./peers.ts";

const MIGRATIONS = [
  `CREATE TABLE peers (
     channel TEXT, sender TEXT, name TEXT, conversation TEXT, at INTEGER NOT NULL, PRIMARY KEY (channel, sender));
   CREATE TABLE requests (
     channel TEXT, sender TEXT, name TEXT, conversation TEXT NOT NULL, code TEXT NOT NULL,
     tries INTEGER NOT NULL DEFAULT 0, expires INTEGER NOT NULL, PRIMARY KEY (channel, sender));
   CREATE TABLE messages (
     channel TEXT, conversation TEXT, id TEXT, project TEXT NOT NULL, at INTEGER NOT NULL,
     body TEXT, started INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (channel, conversation, id));
   CREATE INDEX messages_at ON messages (at);
   CREATE TABLE state (channel TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (channel, key));`,
];

const DAY_MS = 86_400_000;
const REMEMBERED_MS = 7 * DAY_MS;
const ONE_MESSAGE = "channel = @channel AND conversation = @conversation AND id = @id";

export type Work = ChannelMessage | Errand;

export class Store {
  readonly peers: Peers;
  readonly #db: Database;
  readonly #project: string;
  readonly #redaction: Redaction;

  /** It closes with `scope`. */
  static async open(scope: Scope): Promise<Store> {
    const db = await scope.use(Storage).open(gatewayFile(scope, "gateway.db"), MIGRATIONS);
    scope.onDispose(() => void db.close());
    return new Store(db, scope);
  }

  private constructor(db: Database, scope: Scope) {
    this.#db = db;
    this.#project = projectOf(scope);
    this.#redaction = scope.use(Redaction);
    this.peers = new Peers(db);
  }

  /** So that no crash leaves a message noted as seen, but not queued. */
  atomically<T>(work: () => T): T {
    return this.#db.transaction(work).immediate();
  }

  recall(channel: string, key: string): string | undefined {
    const select = this.#db.prepare<string[], string>("SELECT value FROM state WHERE channel = ? AND key = ?");
    return select.pluck().get(channel, key);
  }

  remember(channel: string, key: string, value: string): void {
    this.#db.prepare("REPLACE INTO state VALUES (?, ?, ?)").run(channel, key, value);
  }

  /** Notes a message's id. False if it has been seen. */
  isNew(channel: string, { conversation, id }: Work): boolean {
    const now = Date.now();
    this.#db.prepare("DELETE FROM messages WHERE at < ?").run(now - REMEMBERED_MS);
    const insert = this.#db.prepare("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, NULL, 0)");
    return insert.run(channel, conversation, id, this.#project, now).changes > 0;
  }

  /** Keeps its text until it is `finished`, so that a restart finds it. */
  queued(channel: string, work: Work): void {
    this.#change("UPDATE messages SET body = @body", channel, work, JSON.stringify(this.#redaction.redactJson(work)));
  }

  started(channel: string, work: Work): void {
    this.#change("UPDATE messages SET started = 1", channel, work);
  }

  finished(channel: string, work: Work): void {
    this.#change("UPDATE messages SET body = NULL", channel, work);
  }

  /** Lets the same id run again. */
  forget(channel: string, work: Work): void {
    this.#change("DELETE FROM messages", channel, work);
  }

  /** What the last gateway left, oldest first. Work that had begun, or is a day old, is not to be run. */
  unfinished(channel: string): { work: Work; canRun: boolean }[] {
    const text = "SELECT * FROM messages WHERE channel = ? AND project = ? AND body IS NOT NULL ORDER BY rowid";
    return this.#db
      .prepare<string[], { body: string; started: number; at: number }>(text)
      .all(channel, this.#project)
      .map(({ body, started, at }) => ({ work: JSON.parse(body), canRun: !started && Date.now() - at < DAY_MS }));
  }

  #change(statement: string, channel: string, { conversation, id }: Work, body?: string): void {
    this.#db.prepare(`${statement} WHERE ${ONE_MESSAGE}`).run({ channel, conversation, id, body });
  }
}
