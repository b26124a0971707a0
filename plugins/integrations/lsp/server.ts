import { Host, messageOf, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Permissions } from "tenon/plugin-api/permissions";
import { Ui } from "tenon/plugin-api/ui";
import { Client } from "./client.ts";
import { connect } from "./connection.ts";
import type { ServerSpec } from "./table.ts";

const MAX_STARTS = 3;

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** One language server of one session: whether it may run, its restarts, and its queue of work. */
export class Server {
  /** How many checks an edit has stopped waiting for. */
  overdue = 0;
  readonly #spec: ServerSpec;
  readonly #scope: Scope;
  #isAllowed = false;
  #hasAsked = false;
  #starts = 0;
  #client: Client | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(spec: ServerSpec, scope: Scope) {
    this.#spec = spec;
    this.#scope = scope;
    scope.use(Session).subscribe((event) => {
      const mayHaveChanged =
        event.type === "agent_start" || (event.type === "tool_execution_end" && !event.result.details?.file);
      if (mayHaveChanged && this.#client) this.#client.isStale = true;
    });
  }

  get isGivenUp(): boolean {
    return this.#starts >= MAX_STARTS && this.#client?.connection.ended.aborted !== false;
  }

  /**
   * A server runs the project's code, so starting it is judged as a command is. Resolves to why it may not start.
   * Unless the model `insists`, the user is asked at most once, and only in a project that they have trusted.
   */
  async refusal(signal: AbortSignal, insists: boolean): Promise<string | undefined> {
    const scope = this.#scope;
    if (this.#isAllowed) return undefined;
    if (!scope.has(Permissions)) return "No permissions plugin is loaded.";
    const permissions = await scope.load(Permissions);
    const command = this.#spec.argv.map(quoted).join(" ");
    const call = { name: "lsp", effects: [{ kind: "run" as const, command, shell: "bash" }], signal };
    const mayAsk = !this.#hasAsked && scope.has(Ui) && scope.use(Host).projectDir !== undefined;
    this.#hasAsked = true;
    if (insists || mayAsk) {
      const refusal = await permissions.request(call, scope);
      if (refusal) return refusal.reason;
    } else if (!(await permissions.allows(call, scope))) {
      return "It needs approval.";
    }
    this.#isAllowed = true;
    return undefined;
  }

  /** Runs `work` after all earlier work. */
  use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const done = this.#queue.then(async () => work(await this.#running()));
    this.#queue = done.catch(() => {});
    return done;
  }

  warn(error: unknown): void {
    if (!this.#scope.use(Session).closing.aborted)
      this.#scope.use(Host).warn(`An edit was not checked for errors. ${messageOf(error)}`, error);
  }

  async #running(): Promise<Client> {
    this.#scope.use(Session).closing.throwIfAborted();
    if (this.#client && !this.#client.connection.ended.aborted) return this.#client;
    if (this.#starts++ >= MAX_STARTS)
      throw new Error(`The language server ${this.#spec.name} has failed ${MAX_STARTS} times.`);
    return (this.#client = new Client(await connect(this.#spec, this.#scope), this.#spec, this.#scope));
  }
}
