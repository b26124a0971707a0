// The framing of JSON and RPC modes: one record on each line.
import { once } from "node:events";
import { RequestGuard } from "../agent.ts";
import type { Args, Terminal } from "../cli.ts";
import { UsageError } from "../errors.ts";
import { PROTOCOL_VERSION } from "../rpc.ts";
import type { Scope } from "../scope.ts";
import { printable } from "./text.ts";

const BATCH_CHARACTERS = 64 * 1024;
const MAX_LINE_MB = 128;

export function requireProtocol(args: Args): void {
  const wanted = args.string("protocol-version") ?? PROTOCOL_VERSION;
  if (wanted === PROTOCOL_VERSION) return;
  throw new UsageError(`The caller speaks protocol version ${wanted}, and this tenon speaks ${PROTOCOL_VERSION}.`, {
    code: "protocol_version_mismatch",
    remedy: "Use a caller and a tenon that agree.",
  });
}

/** Only a line feed ends a line. Node's readline would also split at U+2028, which JSON leaves unescaped. */
export async function* linesOf(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let open = "";
  for await (const chunk of stream) {
    const [first = "", ...rest] = decoder.decode(chunk, { stream: true }).split("\n");
    open += first;
    if (open.length > MAX_LINE_MB * 2 ** 20)
      throw new UsageError(`A line of JSON is longer than ${MAX_LINE_MB} MB.`, { code: "line_too_long" });
    for (const next of rest) {
      yield open;
      open = next;
    }
  }
  if (open) yield open;
}

/** Lines for stdout, with one write for all the events of a network chunk and not one for each token. */
export class LineOutput {
  readonly #terminal: Terminal;
  /** JSON leaves 8-bit control characters as they are, and terminals act on them. */
  readonly #isOnScreen: boolean;
  #pending = "";

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.#isOnScreen = terminal.kindOf("stdout") === "terminal";
  }

  print(line: string): void {
    if (this.#pending === "") setImmediate(() => this.flush());
    this.#pending += `${line}\n`;
    if (this.#pending.length > BATCH_CHARACTERS) this.flush();
  }

  flush(): void {
    if (this.#pending) this.#terminal.stdout.write(this.#isOnScreen ? printable(this.#pending) : this.#pending);
    this.#pending = "";
  }

  /** Has a slow reader hold up a session's next request, so that unread events cannot pile up in memory. */
  pace(scope: Scope): void {
    const { stdout, signal } = this.#terminal;
    scope.on(RequestGuard, async () => {
      if (stdout.writableNeedDrain) await once(stdout, "drain", { signal }).catch(() => {});
    });
  }
}
