import { Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import type { View } from "tenon/plugin-api/views";
import { sourceOf } from "./disk.ts";
import { remaining, type Finding } from "./new-errors.ts";
import { locate, nameOf, type Query } from "./queries.ts";
import { applyRename, diffOfAll, planRename } from "./rename.ts";
import { Server } from "./server.ts";
import { Options, type ServerSpec } from "./table.ts";

const MAX_LISTED = 20;

/** Resolves to nothing if `work` takes longer, or the signal aborts. */
function within<T>(work: Promise<T>, ms: number, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve) => {
    const finish = (value?: T): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
      resolve(value);
    };
    const giveUp = (): void => finish();
    const timer = setTimeout(giveUp, ms);
    signal.addEventListener("abort", giveUp);
    void work.then(finish, giveUp);
  });
}

/** A session's language servers. */
export class Servers {
  readonly #scope: Scope;
  readonly #servers = new Map<string, Server>();
  /** The diffs of the renames that the guards are looking at. */
  readonly #previews = new Map<string, string>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Adds the errors that an edit caused to its output. Nothing that goes wrong here fails the edit. */
  async aroundEdit(
    spec: ServerSpec,
    path: string,
    signal: AbortSignal,
    edit: () => Promise<ToolOutput>,
  ): Promise<ToolOutput> {
    const server = this.#serverFor(spec);
    const before = await sourceOf(path, this.#scope).catch(() => {});
    const output = await edit();
    if (output.isError || server.isGivenUp) return output;
    try {
      const after = await sourceOf(path, this.#scope);
      if (after === undefined || after === before || (await server.refusal(signal, false))) return output;
      const check = server.use((client) => client.errorsFrom(path, before ?? "", after));
      // A server that is still behind holds up no further edit.
      const waitMs = server.overdue > 0 ? 0 : this.#scope.use(Settings).get(Options).waitMs;
      const found = await within(check, waitMs, signal);
      if (!found) this.#tellLater(server, path, check).catch((error: unknown) => server.warn(error));
      return found?.length
        ? { ...output, text: `${output.text}\n\nThis caused new errors:\n${this.#listOf(found)}` }
        : output;
    } catch (error) {
      server.warn(error);
      return output;
    }
  }

  async answer(spec: ServerSpec, query: Query, context: ToolContext): Promise<ToolOutput> {
    const server = this.#serverFor(spec);
    const refusal = await server.refusal(context.signal, true);
    if (refusal) throw new Error(`The language server ${spec.name} was not started: ${refusal}`);
    const ask: Server["use"] = (work) =>
      unlessAbandoned(server.use(work), context.signal, 0).finally(() => context.signal.throwIfAborted());
    if (query.action !== "rename") return { text: await ask((client) => locate(query, client, context)) };
    const changes = await ask((client) => planRename(query, client, this.#scope));
    const key = JSON.stringify(query);
    this.#previews.set(key, diffOfAll(changes, this.#scope));
    return applyRename(query, changes, context).finally(() => this.#previews.delete(key));
  }

  previewOf(query: Query): View | undefined {
    const diff = this.#previews.get(JSON.stringify(query));
    return diff ? { type: "diff", text: diff } : undefined;
  }

  /** Later edits may have mended the errors, so only those that are still there are told. */
  async #tellLater(server: Server, path: string, check: Promise<Finding[]>): Promise<void> {
    server.overdue++;
    const found = await check.finally(() => server.overdue--);
    if (found.length === 0) return;
    const left = await server.use(async (client) => {
      await client.refresh();
      return remaining(found, await client.errors());
    });
    const session = this.#scope.use(Session);
    if (left.length === 0 || session.closing.aborted) return;
    const content = `The earlier change to ${nameOf(path, this.#scope)} caused new errors:\n${this.#listOf(left)}`;
    session.tell({ customType: "lsp_errors", content });
  }

  #serverFor(spec: ServerSpec): Server {
    const server = this.#servers.get(spec.name) ?? new Server(spec, this.#scope);
    this.#servers.set(spec.name, server);
    return server;
  }

  #listOf(found: readonly Finding[]): string {
    const lines = found
      .slice(0, MAX_LISTED)
      .map(
        ({ path, line, character, message }) =>
          `${nameOf(path, this.#scope)}:${line + 1}:${character + 1}: ${oneLine(message, 400)}`,
      );
    return [...lines, ...(found.length > MAX_LISTED ? [`And ${found.length - MAX_LISTED} more.`] : [])].join("\n");
  }
}
