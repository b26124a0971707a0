// The SDK's own transport starts processes that could outlive a killed tenon, so this one goes through `Processes`.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { JSONRPCMessageSchema, type JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { Host, type ChildScope, type Scope } from "tenon/plugin-api";
import { resolveTyped, workingDirectory } from "tenon/plugin-api/kit/paths";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { printable } from "tenon/plugin-api/kit/text";
import { Processes, type Piped } from "tenon/plugin-api/processes";
import { SECRET_NAME } from "tenon/plugin-api/redaction";
import type { Target } from "./contract.ts";
import type { Log } from "./log.ts";

const TAIL_CHARACTERS = 2000;
const MAX_LINE_BYTES = 128 * 1024 * 1024;
/** For a server to exit once its input is closed, and for its last output to be read. */
const GRACE_MS = 300;
/** They match the pattern of secrets, but only say where something is. */
const NOT_SECRET = new Set(["SSH_AUTH_SOCK", "XAUTHORITY", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]);

const briefly = (work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work.catch(() => {}), sleep(GRACE_MS, undefined, { ref: false })]);

export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #target: Target;
  readonly #scope: Scope;
  readonly #owner: ChildScope;
  readonly #log: Log;
  #child: Piped | undefined;
  #tail = "";
  /** Why the process ended. */
  ending: string | undefined;

  constructor(target: Target, scope: Scope, log: Log) {
    this.#target = target;
    this.#scope = scope;
    this.#owner = scope.child();
    this.#log = log;
  }

  /** The end of the server's stderr, as a paragraph for an error. */
  get stderr(): string {
    const tail = printable(redacted(this.#scope, this.#tail).slice(-TAIL_CHARACTERS)).trim();
    return tail && `\nIts stderr ends with:\n${tail.split("\n").slice(-12).join("\n")}`;
  }

  async start(): Promise<void> {
    const { command = "", args = [], env, cwd = "." } = this.#target.server;
    const withHome = (word: string): string => (word.startsWith("~/") ? resolveTyped(word, "/") : word);
    const withheld = Object.keys(this.#scope.use(Host).env).filter(
      (name) => SECRET_NAME.test(name) && !NOT_SECRET.has(name),
    );
    const processes = await this.#scope.load(Processes);
    const child = (this.#child = await processes.spawn({
      argv: [withHome(command), ...args.map(withHome)],
      cwd: workingDirectory(resolveTyped(cwd, this.#target.cwd)),
      env: { ...Object.fromEntries(withheld.map((name) => [name, undefined])), ...env },
      owner: this.#owner,
    }));
    this.#read(child);
    const drained = Promise.all([once(child.stdout, "close"), once(child.stderr, "close")]).catch(() => {});
    void child.exit.then(async ({ code, signal }) => {
      await briefly(drained);
      this.ending ??= signal ? `It was killed by ${signal}.` : `It exited with code ${code}.`;
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    const child = this.#child;
    child?.stdin.end();
    if (child) await briefly(child.exit);
    await this.#owner.dispose();
    for (const stream of [child?.stdout, child?.stderr]) stream?.destroy();
  }

  #read({ stdout, stderr }: Piped): void {
    let unended = 0;
    stdout.on("data", (chunk: Buffer) => {
      unended = chunk.includes(10) ? 0 : unended + chunk.length;
      if (unended <= MAX_LINE_BYTES) return;
      this.ending = "It sent a message of more than 128 MB.";
      stdout.destroy();
      void this.close();
    });
    createInterface({ input: stdout, crlfDelay: Infinity }).on("line", (line) => {
      // A banner may lack its line feed.
      const { data } = JSONRPCMessageSchema.safeParse(tryParseJson(line.slice(Math.max(0, line.indexOf("{")))));
      if (data) this.onmessage?.(data);
      else if (line.trim()) this.#log(`skipped on stdout: ${line.slice(0, TAIL_CHARACTERS)}`);
    });
    stderr.setEncoding("utf8").on("data", (text: string) => {
      // Twice the length, so that a secret at the cut is still whole when it is hidden.
      this.#tail = (this.#tail + text).slice(-2 * TAIL_CHARACTERS);
      this.#log(text);
    });
  }
}
