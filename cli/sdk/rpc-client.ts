import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { TenonError, type Awaitable, type Environment, type Undo } from "tenon/plugin-api";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import {
  PROTOCOL_VERSION,
  type RpcCommands,
  type RpcDialog,
  type RpcEvent,
  type RpcResponse,
  type RpcUiAnswer,
} from "tenon/plugin-api/rpc";

const KEPT_STDERR = 16_384;
const DIALOGS = new Set(["select", "confirm", "input", "editor"]);

export interface RpcClientOptions {
  readonly cwd?: string;
  /** The whole environment. Defaults to the process's. */
  readonly env?: Environment;
  /** Flags, as on the command line. */
  readonly args?: readonly string[];
  /** What to run. Defaults to this package's tenon, on this Node. */
  readonly command?: readonly [program: string, ...args: string[]];
  /** Answers questions, approvals among them. If it gives nothing or throws, the dialog is dismissed. */
  readonly onDialog?: (dialog: RpcDialog) => Awaitable<RpcUiAnswer | undefined>;
}

type Arguments<Type extends keyof RpcCommands> = object extends RpcCommands[Type][0]
  ? [args?: RpcCommands[Type][0]]
  : [args: RpcCommands[Type][0]];

/** Runs `tenon --mode rpc` as a child process. If that ends, every waiting call rejects with its stderr. */
export class RpcClient implements AsyncDisposable {
  /** The end of what it has written there. */
  stderr = "";
  /** Resolves to the exit code. */
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #onDialog: RpcClientOptions["onDialog"];
  readonly #listeners = new Set<(event: RpcEvent) => void>();
  readonly #waiting = new Map<unknown, (response: RpcResponse | undefined) => void>();
  #count = 0;
  #hasEnded = false;

  constructor({ cwd, env, args = [], command, onDialog }: RpcClientOptions = {}) {
    const [program, ...before] = command ?? [process.execPath, join(__dirname, "tenon.js")];
    this.#onDialog = onDialog;
    this.#child = spawn(program, [...before, "--mode", "rpc", "--protocol-version", PROTOCOL_VERSION, ...args], {
      cwd,
      env,
    });
    this.#child.stdin.on("error", () => {});
    this.#child.stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (this.stderr = (this.stderr + text).slice(-KEPT_STDERR)));
    this.exited = this.#read();
  }

  /** Resolves to the response's data. Rejects with its error, which has a `code`. */
  async call<Type extends keyof RpcCommands>(type: Type, ...[args]: Arguments<Type>): Promise<RpcCommands[Type][1]> {
    if (this.#hasEnded) throw this.#ended();
    const id = String(++this.#count);
    this.#write({ ...args, id, type });
    const response = await new Promise<RpcResponse | undefined>((resolve) => this.#waiting.set(id, resolve));
    this.#waiting.delete(id);
    if (!response) throw this.#ended();
    if (!response.success) throw new TenonError(response.error, { code: response.code ?? "rpc_failed" });
    return response.data as RpcCommands[Type][1];
  }

  /** Sends a prompt and resolves, once the agent has settled, to the text of its last reply. Rejects if the run fails. */
  async prompt(message: string): Promise<string> {
    let unsubscribe: Undo | undefined;
    const settled = new Promise<string | undefined>((resolve) => {
      unsubscribe = this.subscribe((event) => event.type === "agent_settled" && resolve(event.errorMessage));
    });
    try {
      if ((await this.call("prompt", { message })).disposition === "handled") return "";
      const failure = await Promise.race([settled, this.exited.then(() => undefined)]);
      if (failure) throw new TenonError(failure, { code: "run_failed" });
      return (await this.call("get_last_assistant_text")).text ?? "";
    } finally {
      unsubscribe?.();
    }
  }

  subscribe(listener: (event: RpcEvent) => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Stops any run, and resolves when the process has ended. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.exited;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #ended(): TenonError {
    return new TenonError(`tenon has ended. ${this.stderr}`.trim(), { code: "rpc_ended" });
  }

  #write(record: object): void {
    this.#child.stdin.write(`${JSON.stringify(record)}\n`);
  }

  async #read(): Promise<number | null> {
    const receive = async (): Promise<void> => {
      for await (const line of linesOf(this.#child.stdout)) this.#receive(JSON.parse(line));
    };
    await Promise.all([once(this.#child, "close"), receive()]).catch((error: unknown) => {
      this.stderr += String(error);
      this.#child.kill();
    });
    this.#hasEnded = true;
    for (const settle of this.#waiting.values()) settle(undefined);
    return this.#child.exitCode;
  }

  #receive(record: RpcEvent | RpcResponse): void {
    if (record.type === "response") return this.#waiting.get(record.id)?.(record);
    if (record.type === "extension_ui_request" && DIALOGS.has(record.method))
      void this.#answer(record.id, record as RpcDialog);
    for (const listener of this.#listeners) listener(record);
  }

  async #answer(id: string, dialog: RpcDialog): Promise<void> {
    const answer = await (async () => this.#onDialog?.(dialog))().catch(() => undefined);
    this.#write({ type: "extension_ui_response", id, ...(answer ?? { cancelled: true }) });
  }
}
