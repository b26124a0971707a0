import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError, type Awaitable } from "tenon/plugin-api";
import { isRecord } from "tenon/plugin-api/kit/records";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { readUserFile } from "tenon/plugin-api/kit/user-files";

export interface Tokens {
  readonly access: string;
  readonly refresh?: string | undefined;
  /** Unix milliseconds. Without it, the token lasts. */
  readonly expires?: number | undefined;
}

/** `origin` is the only place that a credential is sent to. A refresh token goes only to `tokenUrl`. */
type StoredKey = { readonly type: "api_key"; readonly origin: string; readonly key: string };
export type SignIn = { readonly type: "oauth"; readonly origin: string; readonly tokenUrl: string } & Tokens;
export type Stored = StoredKey | SignIn;

export const lifeOf = ({ expires = Infinity }: Tokens): number => expires - Date.now();

const REQUIRED = new Map([
  ["api_key", ["key", "origin"]],
  ["oauth", ["access", "origin", "tokenUrl"]],
]);

/** `auth.json`: a credential for each provider's id. */
export class Store {
  readonly file: string;
  readonly #onRead: (credential: Stored) => void;
  #last: { readonly text: string; readonly entries: ReadonlyMap<string, Stored> } | undefined;

  constructor(home: string, onRead: (credential: Stored) => void) {
    this.file = join(home, "auth.json");
    this.#onRead = onRead;
  }

  /** Read afresh each time, since another process may have signed in or refreshed a token. */
  read(): ReadonlyMap<string, Stored> {
    if (!existsSync(this.file)) return new Map();
    const text = this.#readPrivately();
    if (this.#last?.text !== text) this.#last = { text, entries: this.#parse(text) };
    return this.#last.entries;
  }

  /** `change` runs under the file's lock. If it throws, or the file is damaged, nothing is written. */
  async update(change: (entries: Map<string, Stored>) => Awaitable<unknown>): Promise<void> {
    this.read();
    await updateLockedFile(this.file, async (text) => {
      const entries = this.#parse(text);
      await change(entries);
      for (const credential of entries.values()) this.#onRead(credential);
      return `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`;
    });
  }

  #readPrivately(): string {
    const text = readUserFile(this.file);
    try {
      if (statSync(this.file).mode & 0o077) chmodSync(this.file, 0o600);
      return text;
    } catch (cause) {
      const remedy = "It must be a file of your own, with mode 600.";
      throw new UsageError(`Cannot use ${this.file}: ${messageOf(cause)}`, { code: "unreadable_file", remedy, cause });
    }
  }

  #parse(text: string): Map<string, Stored> {
    const all = parseJsonc(text, this.file) ?? {};
    if (!isRecord(all)) throw this.#damaged("it is not a JSON object");
    for (const [id, entry] of Object.entries(all)) {
      const problem = problemOf(entry);
      if (problem) throw this.#damaged(`the entry "${id}" ${problem}`);
      this.#onRead(entry as Stored);
    }
    return new Map(Object.entries(all as Record<string, Stored>));
  }

  #damaged(problem: string): UsageError {
    return new UsageError(`${this.file} is damaged: ${problem}.`, {
      code: "malformed_file",
      remedy: "Correct it, or move it away and store the keys again. The file was left as it is.",
    });
  }
}

function problemOf(entry: unknown): string | undefined {
  if (!isRecord(entry)) return "is not an object";
  const required = REQUIRED.get(String(entry["type"]));
  if (!required) return 'needs a "type" of "api_key" or "oauth"';
  const missing = required.find((field) => typeof entry[field] !== "string" || entry[field] === "");
  if (missing) return `needs a text for "${missing}"`;
  const { refresh = "", expires = 0 } = entry;
  return typeof refresh === "string" && typeof expires === "number" ? undefined : 'has a bad "refresh" or "expires"';
}
