// The three ways in which servers give up their errors.
import { fileURLToPath } from "node:url";
import { valueAt } from "tenon/plugin-api/kit/records";
import type { Diagnostic } from "vscode-languageserver-types";
import { uriOf, type Connection } from "./connection.ts";

export interface Problem {
  readonly path: string;
  /** Both start at 0. */
  readonly line: number;
  readonly character: number;
  readonly message: string;
}

export interface ErrorSource {
  /** The server has been sent this version of a file. */
  changed?(path: string, version: number): void;
  /** The errors of open files, as they are now. */
  errorsIn(paths: readonly string[]): Promise<Problem[]>;
}

const problemsOf = (path: string, diagnostics: readonly Diagnostic[]): Problem[] =>
  diagnostics
    .filter(({ severity = 1 }) => severity === 1)
    .map(({ range, message }) => ({
      path,
      ...range.start,
      message: typeof message === "string" ? message : message.value,
    }));

const asking = (errorsOf: (path: string) => Promise<Problem[]>): ErrorSource => ({
  errorsIn: async (paths) => (await Promise.all(paths.map(errorsOf))).flat(),
});

const pulled = (server: Connection): ErrorSource =>
  asking(async (path) => {
    const report = await server.request<{ items?: Diagnostic[] } | null>("textDocument/diagnostic", {
      textDocument: { uri: uriOf(path) },
    });
    return problemsOf(path, report?.items ?? []);
  });

const TSSERVER = "typescript.tsserverRequest";

interface TsserverReply {
  readonly body?: readonly { start: { line: number; offset: number }; text: string; category: string }[];
}

/** typescript-language-server publishes in stages and never says which is the last, but it passes questions on. */
const fromTsserver = (server: Connection): ErrorSource =>
  asking(async (path) => {
    const ask = (kind: string): Promise<TsserverReply> =>
      server.request("workspace/executeCommand", {
        command: TSSERVER,
        arguments: [`${kind}DiagnosticsSync`, { file: uriOf(path) }],
      });
    return (await Promise.all([ask("syntactic"), ask("semantic")]))
      .flatMap(({ body = [] }) => body)
      .filter(({ category }) => category === "error")
      .map(({ start, text }) => ({ path, line: start.line - 1, character: start.offset - 1, message: text }));
  });

/** `quiet` after a publication ends the wait. A server may stay silent if nothing changed, but not about a new file. */
const PATIENCE_MS = { quiet: 300, known: 5000, opened: 30_000 };

class Published implements ErrorSource {
  readonly #latest = new Map<string, Problem[]>();
  /** The versions that have had no publication yet. */
  readonly #awaited = new Map<string, number>();
  #isDirty = false;
  #onPublish: (() => void) | undefined;

  constructor(server: Connection) {
    server.on<{ uri: string; version?: number; diagnostics: Diagnostic[] }>(
      "textDocument/publishDiagnostics",
      ({ uri, version, diagnostics }) => {
        const path = fileURLToPath(uri);
        if ((version ?? Infinity) < (this.#awaited.get(path) ?? 0)) return;
        this.#latest.set(path, problemsOf(path, diagnostics));
        this.#awaited.delete(path);
        this.#onPublish?.();
      },
    );
  }

  changed(path: string, version: number): void {
    this.#awaited.set(path, version);
    this.#isDirty = true;
  }

  async errorsIn(paths: readonly string[]): Promise<Problem[]> {
    if (this.#isDirty) await this.#settled();
    return paths.flatMap((path) => this.#latest.get(path) ?? []);
  }

  async #settled(): Promise<void> {
    const isNew = [...this.#awaited.keys()].some((path) => !this.#latest.has(path));
    await new Promise((resolve) => {
      const limit = setTimeout(resolve, isNew ? PATIENCE_MS.opened : PATIENCE_MS.known).unref();
      let quiet: NodeJS.Timeout | undefined;
      this.#onPublish = () => {
        clearTimeout(quiet);
        if (this.#awaited.size > 0) return;
        quiet = setTimeout(() => resolve(clearTimeout(limit)), PATIENCE_MS.quiet).unref();
      };
      this.#onPublish();
    });
    for (const path of this.#awaited.keys()) this.#latest.set(path, this.#latest.get(path) ?? []);
    this.#awaited.clear();
    [this.#onPublish, this.#isDirty] = [undefined, false];
  }
}

export function errorSourceOf(server: Connection): ErrorSource {
  if (valueAt(server.capabilities, ["diagnosticProvider"])) return pulled(server);
  const commands = valueAt(server.capabilities, ["executeCommandProvider", "commands"]);
  return Array.isArray(commands) && commands.includes(TSSERVER) ? fromTsserver(server) : new Published(server);
}
