import { addAbortListener } from "node:events";
import { clearScreenDown, createInterface, moveCursor, type Interface, type ReadLineOptions } from "node:readline";
import { ReadStream } from "node:tty";
import { callbackify } from "node:util";
import type { Terminal } from "../cli.ts";
import type { Environment } from "../host.ts";
import type { Lines } from "./line-ui.ts";
import { printable } from "./text.ts";

/** A question waits for this long a pause in the typing, so that keys meant for a prompt do not answer it. */
const PAUSE_MS = 300;

export interface Typist {
  readonly prompt: string;
  readonly onLine: (line: string) => void;
  /** Ctrl+C on an empty line. */
  readonly onInterrupt: () => void;
  /** Ctrl+D, or the end of piped input. */
  readonly onEnd: () => void;
  /** The lines that this one could become. */
  readonly complete: (line: string) => Promise<string[]>;
}

/** Line input and output on the standard streams. Output never runs into a line that is being typed. */
export class TerminalLines implements Lines {
  /** Whether the user has typed a line, which the terminal then shows. */
  hasEchoed = false;
  readonly #terminal: Terminal;
  /** Without it, the terminal edits the line itself, and no escape sequence is written. */
  readonly #canEdit: boolean;
  readonly #history: string[] = [];
  #typist: Typist | undefined;
  #reader: Interface | undefined;
  #release = (): void => {};
  #isAsking = false;
  #resuming: NodeJS.Immediate | undefined;
  #draft = "";
  /** Whether the cursor stands after a prompt. */
  #isPrompting = false;

  constructor(terminal: Terminal, env: Environment) {
    this.#terminal = terminal;
    this.#canEdit = this.isInteractive && terminal.kindOf("stdout") === "terminal" && env["TERM"] !== "dumb";
  }

  get isInteractive(): boolean {
    return this.#terminal.kindOf("stdin") === "terminal";
  }

  /** The line that is being typed. */
  get typed(): string {
    return this.#reader?.line ?? "";
  }

  /** `text` must end a line. */
  write = (text: string): void => {
    const { stdout } = this.#terminal;
    const reader = this.#canEdit && this.#isPrompting ? this.#reader : undefined;
    if (!reader) {
      stdout.write(this.#isPrompting ? `\n${text}` : text);
      this.#isPrompting = false;
      return;
    }
    const { rows, cols } = reader.getCursorPos();
    moveCursor(stdout, -cols, -rows);
    clearScreenDown(stdout);
    // Readline goes up by as many rows before it draws the line again.
    stdout.write(text + "\n".repeat(rows));
    reader.prompt(true);
  };

  /** Shows the prompt, if output has pushed it away. */
  prompt(): void {
    if (!this.#reader || !this.isInteractive || this.#isPrompting) return;
    this.#isPrompting = true;
    this.#reader.prompt(true);
  }

  /** Hands each line to `typist`, whenever no question is open. */
  listen(typist: Typist): void {
    this.#typist = typist;
    if (this.#isAsking) return;
    const completer = callbackify(async (line: string): Promise<[string[], string]> => [
      await typist.complete(line),
      line,
    ]);
    const reader = this.#open(
      { prompt: typist.prompt, history: this.#history, historySize: 500, completer },
      typist.onEnd,
      () => (reader.line ? this.#erase(reader) : typist.onInterrupt()),
    );
    reader.on("line", (line) => {
      this.hasEchoed = this.isInteractive;
      typist.onLine(line);
      if (this.#canEdit) this.prompt();
    });
    this.setDraft(this.#draft);
  }

  setDraft(text: string): void {
    this.#draft = text;
    if (this.#isAsking || !this.#reader || !text) return;
    if (this.#canEdit && !text.includes("\n")) this.#reader.write(text);
    else this.write(`Not sent: ${printable(text)}\n`);
    this.#draft = "";
  }

  read: Lines["read"] = async (prompt, { kind, initial, signal }) => {
    if (!this.isInteractive) return undefined;
    this.#isAsking = true;
    clearImmediate(this.#resuming);
    this.#draft += this.typed;
    this.#stopReading();
    const typedAhead = await this.#awaitPause();
    this.#draft += typedAhead;
    const stop = AbortSignal.any([this.#terminal.signal, ...(signal ? [signal] : [])]);
    let onAbort: Disposable | undefined;
    const answer = await new Promise<string | undefined>((resolve) => {
      const cancel = (): void => resolve(undefined);
      onAbort = addAbortListener(stop, cancel);
      // With no output stream, readline echoes nothing.
      const options = kind === "secret" ? { output: undefined, terminal: true } : { prompt };
      const reader = this.#open(options, cancel, cancel).once("line", resolve);
      if (kind === "secret") this.#terminal.stdout.write(prompt);
      else if (initial && this.#canEdit) reader.write(printable(initial).replaceAll("\n", " "));
    });
    onAbort?.[Symbol.dispose]();
    if (kind === "secret") this.#terminal.stdout.write("\n");
    this.#stopReading();
    // One question often follows another at once.
    this.#resuming = setImmediate(() => {
      this.#isAsking = false;
      if (this.#typist) this.listen(this.#typist);
    });
    return answer;
  };

  close(): void {
    this.#typist = undefined;
    this.#stopReading();
  }

  #open(options: Partial<ReadLineOptions>, onEnd: () => void, onInterrupt: () => void): Interface {
    const { stdin: input, stdout: output } = this.#terminal;
    const reader = createInterface({ input, output, terminal: this.#canEdit, crlfDelay: Infinity, ...options });
    reader
      .on("line", () => (this.#isPrompting = false))
      .on("SIGINT", onInterrupt)
      .on("close", onEnd);
    const untrap = this.isInteractive ? this.#terminal.trapInterrupt?.(onInterrupt) : undefined;
    this.#release = () => {
      untrap?.();
      reader.off("close", onEnd).close();
    };
    this.#reader = reader;
    if (options.prompt !== undefined) this.prompt();
    return reader;
  }

  #erase(reader: Interface): void {
    reader.write("", { ctrl: true, name: "e" });
    reader.write("", { ctrl: true, name: "u" });
  }

  #stopReading(): void {
    if (this.#reader && this.#isPrompting) {
      if (this.#canEdit && this.#reader.line) this.#erase(this.#reader);
      this.#terminal.stdout.write(this.#canEdit ? "\r\x1b[K" : "\n");
    }
    this.#isPrompting = false;
    this.#reader = undefined;
    this.#release();
    this.#release = () => {};
  }

  /** Resolves to what was typed meanwhile. Raw mode also draws out a line that the terminal still holds. */
  async #awaitPause(): Promise<string> {
    const { stdin } = this.#terminal;
    const setRaw = (isRaw: boolean): unknown => stdin instanceof ReadStream && stdin.setRawMode(isRaw);
    let typed = "";
    setRaw(true);
    await new Promise<void>((resolve) => {
      const onData = (chunk: Buffer): void => {
        typed += chunk.toString();
        timer.refresh();
      };
      const timer = setTimeout(() => {
        stdin.off("data", onData).pause();
        resolve();
      }, PAUSE_MS);
      stdin.on("data", onData).resume();
    });
    setRaw(false);
    return printable(typed.replace(/[\r\n]+/g, " ")).replaceAll("\ufffd", "");
  }
}
