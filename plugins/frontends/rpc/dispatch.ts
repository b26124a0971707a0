import { codeOf, explain, Schemas, UsageError } from "tenon/plugin-api";
import { isTooDeep, TOO_DEEP } from "tenon/plugin-api/kit/limits";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { RpcCommands } from "tenon/plugin-api/rpc";
import schema from "./command.schema.json" with { type: "json" };
import type { Connection, Handlers } from "./connection.ts";
import { options } from "./options.ts";
import { reports } from "./reports.ts";
import { running } from "./running.ts";
import { switching } from "./switching.ts";
import type { RemoteUi } from "./ui.ts";
import type { Wire } from "./wire.ts";

type Command = Readonly<Record<string, unknown>> & { readonly type: string };

const HANDLERS: Handlers = { ...running, ...reports, ...options, ...switching };

const REQUIRED: Partial<Record<keyof RpcCommands, readonly string[]>> = {
  prompt: ["message"],
  steer: ["message"],
  follow_up: ["message"],
  bash: ["command"],
  set_model: ["provider", "modelId"],
  set_thinking_level: ["level"],
  set_steering_mode: ["mode"],
  set_follow_up_mode: ["mode"],
  set_auto_compaction: ["enabled"],
  set_auto_retry: ["enabled"],
  set_session_name: ["name"],
  switch_session: ["sessionPath"],
  fork: ["entryId"],
};

const isKnown = (type: string): type is keyof RpcCommands => Object.hasOwn(HANDLERS, type);

const isLong = ({ type, message }: Command): boolean =>
  type === "bash" || type === "compact" || (typeof message === "string" && message.startsWith("/"));

/** Commands take effect in the order sent. Only those that may take long let later ones pass. */
export class Dispatcher {
  readonly #opening: Promise<Connection>;
  readonly #wire: Wire;
  readonly #ui: RemoteUi;
  readonly #long = new Set<Promise<void>>();
  #queue: Promise<void> = Promise.resolve();

  constructor(opening: Promise<Connection>, wire: Wire, ui: RemoteUi) {
    this.#opening = opening;
    this.#wire = wire;
    this.#ui = ui;
  }

  accept(line: string): void {
    const record = tryParseJson(line);
    if (isTooDeep(record))
      return this.#wire.respond({ type: "response", command: "parse", success: false, error: `The line ${TOO_DEEP}.` });
    if (!isRecord(record) || typeof record["type"] !== "string") {
      const error = record === undefined ? "The line is not JSON." : 'A command is an object with a "type".';
      const id = isRecord(record) ? record["id"] : undefined;
      return this.#wire.respond({ type: "response", id, command: "parse", success: false, error });
    }
    if (record["type"] === "extension_ui_response") return this.#ui.answer(record);
    // Many languages write an absent argument as null.
    const given = Object.entries(record).filter(([, value]) => value !== null);
    const command = { ...Object.fromEntries(given), type: record["type"] };
    this.#queue = this.#queue.then(() => this.#start(command));
  }

  /** Answers what was sent, stops what is still running, and closes the session. */
  async finish(): Promise<void> {
    await this.#queue;
    const { chat } = await this.#opening;
    await chat.interrupt();
    await chat.close();
    await Promise.all(this.#long);
  }

  async #start(command: Command): Promise<void> {
    const answered = this.#answer(command);
    if (!isLong(command)) return answered;
    this.#long.add(answered);
    void answered.then(() => this.#long.delete(answered));
    // It gets under way before the next one starts.
    return new Promise((resolve) => setImmediate(resolve));
  }

  async #answer(command: Command): Promise<void> {
    const head = { type: "response", id: command["id"], command: command.type } as const;
    try {
      this.#wire.respond({ ...head, success: true, data: await carryOut(await this.#opening, command) });
    } catch (error) {
      this.#wire.respond({ ...head, success: false, error: explain(error), code: codeOf(error) });
    }
  }
}

async function carryOut(connection: Connection, command: Command): Promise<unknown> {
  const { type } = command;
  if (!isKnown(type)) {
    const remedy = suggest(type, Object.keys(HANDLERS), "tenon's docs/rpc.md lists them.");
    throw new UsageError(`There is no command "${type}".`, { code: "unknown_command", remedy });
  }
  const validate = await connection.scope.use(Schemas).validator(schema);
  const missing = REQUIRED[type]?.filter((key) => !(key in command)) ?? [];
  const problems = [...missing.map((key) => `${type} needs "${key}"`), ...validate(command, type)];
  if (problems.length > 0) throw new UsageError(`${problems.join("; ")}.`, { code: "bad_arguments" });
  return HANDLERS[type](connection, command as never);
}
