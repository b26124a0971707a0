import type { Scope } from "tenon/plugin-api";
import { uriOf, type Connection } from "./connection.ts";
import { errorSourceOf, type ErrorSource } from "./diagnostics.ts";
import { linesOf, sourceOf, survey } from "./disk.ts";
import { newErrors, type Finding } from "./new-errors.ts";
import { extensionOf, type ServerSpec } from "./table.ts";

const MAX_OPEN = 20;
const PROJECT_FILES = new Set([".json", ".toml", ".mod"]);
const [CREATED, CHANGED, DELETED] = [1, 2, 3];

/** Keeps a server's picture of the files true. Only one caller may use it at a time. */
export class Client {
  readonly connection: Connection;
  /** Set when files may have changed by other means than an edit. */
  isStale = true;
  readonly #spec: ServerSpec;
  readonly #scope: Scope;
  readonly #source: ErrorSource;
  /** The texts that the server has, the least recently used first. */
  readonly #open = new Map<string, string>();
  #onDisk: ReadonlyMap<string, string> | undefined;
  #version = 0;

  constructor(connection: Connection, spec: ServerSpec, scope: Scope) {
    this.connection = connection;
    this.#spec = spec;
    this.#scope = scope;
    this.#source = errorSourceOf(connection);
  }

  /** Returns whether the text was news to the server. */
  show(path: string, text: string): boolean {
    const known = this.#open.get(path);
    this.#open.delete(path);
    this.#open.set(path, text);
    if (known === text) return false;
    const textDocument = { uri: uriOf(path), version: ++this.#version };
    this.#source.changed?.(path, this.#version);
    const languageId = this.#spec.languages?.[extensionOf(path)] ?? extensionOf(path).slice(1);
    if (known === undefined)
      this.connection.notify("textDocument/didOpen", { textDocument: { ...textDocument, languageId, text } });
    else this.connection.notify("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
    return true;
  }

  /** Tells the server what has changed on disk, apart from the text of `except`. */
  async refresh(except?: string): Promise<void> {
    if (this.isStale) await this.#announceChanges();
    const others = [...this.#open.keys()].filter((path) => path !== except);
    for (const [index, path] of others.entries()) {
      const text = index < others.length - MAX_OPEN ? undefined : await sourceOf(path, this.#scope);
      if (text === undefined) this.#close(path);
      else this.show(path, text);
    }
  }

  /** The errors, in any open file, that come with going from `before` to `after`. */
  async errorsFrom(path: string, before: string, after: string): Promise<Finding[]> {
    await this.refresh(path);
    this.show(path, before);
    const old = await this.errors();
    this.show(path, after);
    return newErrors(old, await this.errors());
  }

  async errors(): Promise<Finding[]> {
    const problems = await this.#source.errorsIn([...this.#open.keys()].toReversed());
    const paths = new Set(problems.map(({ path }) => path));
    const lines = new Map([...paths].map((path) => [path, linesOf(this.#open.get(path) ?? "")]));
    return problems.map((problem) => ({ ...problem, source: lines.get(problem.path)?.[problem.line] ?? "" }));
  }

  #close(path: string): void {
    this.#open.delete(path);
    this.connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }

  async #announceChanges(): Promise<void> {
    this.isStale = false;
    const matters = (extension: string): boolean => PROJECT_FILES.has(extension) || !!this.#spec.languages?.[extension];
    const now = await survey(this.#scope, (name) => matters(extensionOf(name)));
    const before = this.#onDisk ?? now;
    this.#onDisk = now;
    const changes = [...new Set([...before.keys(), ...now.keys()])]
      .filter((path) => before.get(path) !== now.get(path))
      .map((path) => ({ uri: uriOf(path), type: !before.has(path) ? CREATED : now.has(path) ? CHANGED : DELETED }));
    if (changes.length > 0) this.connection.notify("workspace/didChangeWatchedFiles", { changes });
  }
}
