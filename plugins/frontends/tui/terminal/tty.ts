import type { ReadStream, WriteStream } from "node:tty";
import type { Environment } from "tenon/plugin-api";
import type { Terminal } from "tenon/plugin-api/cli";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { InputDecoder, type InputEvent } from "./input.ts";

type Mode = readonly [on: string, off: string];

const privateMode = (number: number): Mode => [`\x1b[?${number}h`, `\x1b[?${number}l`];

/** Kitty keeps this for each of the two screens. */
const KITTY_KEYS: Mode = ["\x1b[>1u", "\x1b[<u"];
const OTHER_KEYS: Mode = ["\x1b[>4;1m", "\x1b[>4m"];
const KEEP_TITLE: Mode = ["\x1b[22;0t", "\x1b[23;0t"];
const NO_WRAP: Mode = ["\x1b[?7l", "\x1b[?7h"];
const [PASTE, FOCUS, ALTERNATE_SCREEN] = [privateMode(2004), privateMode(1004), privateMode(1049)];
const MOUSE = [privateMode(1002), privateMode(1006)];
const ASK_BACKGROUND = "\x1b]11;?\x07";
const ASK_ATTRIBUTES = "\x1b[c";
/** A terminal that has not answered in this time never will. */
const ANSWER_MS = 3000;

const turnOn = (modes: readonly Mode[]): string => modes.map(([on]) => on).join("");
const turnOff = (modes: readonly Mode[]): string =>
  modes
    .map(([, off]) => off)
    .toReversed()
    .join("");
const oscText = (text: string): string => printable(oneLine(text, 120));

/** The terminal's modes, input and size. Whatever it turns on, it turns off again, however the process ends. */
export class Tty {
  /** Unknown until the terminal reports a change. */
  focused: boolean | undefined;
  readonly stdout: WriteStream;
  readonly #stdin: ReadStream;
  readonly #env: Environment;
  readonly #fullscreenModes: readonly Mode[];
  readonly #release = (): void => this.release();
  #isHeld = false;
  #isFullscreen = false;
  #unanswered = 0;
  #waitingSince = 0;
  #onAnswered: (() => void) | undefined;

  constructor({ stdin, stdout }: Terminal, env: Environment, mouse: boolean) {
    this.#stdin = stdin as ReadStream;
    this.stdout = stdout as WriteStream;
    this.#env = env;
    this.#fullscreenModes = [ALTERNATE_SCREEN, NO_WRAP, KITTY_KEYS, ...(mouse ? MOUSE : [])];
  }

  get columns(): number {
    return this.stdout.columns || 80;
  }

  get rows(): number {
    return this.stdout.rows || 24;
  }

  get isXtermJs(): boolean {
    return /^(vscode|hyper|tabby)$/i.test(this.#env["TERM_PROGRAM"] ?? "");
  }

  get isHeld(): boolean {
    return this.#isHeld;
  }

  write(text: string): void {
    if (text) this.stdout.write(text);
  }

  listen(onEvent: (event: InputEvent) => void, afterChunk: () => void): void {
    let isFirst = true;
    const decoder = new InputDecoder((event) => {
      if (event.type === "focus") this.focused = event.focused;
      if (event.type === "attributes" && --this.#unanswered === 0) this.#onAnswered?.();
      if (!this.#onAnswered) onEvent(event);
    });
    // A terminal that has gone away also sends SIGHUP, which ends the run.
    for (const event of ["error", "end"]) this.#stdin.on(event, () => this.#onAnswered?.());
    this.#stdin.setEncoding("utf8").on("data", (chunk: string) => {
      // Before raw mode, the terminal turned Enter into a line feed.
      // oxlint-disable-next-line no-control-regex
      decoder.write(isFirst ? chunk.replace(/\n(?=$|\x1b[[\]])/, "\r") : chunk);
      isFirst = false;
      afterChunk();
    });
  }

  hold(): void {
    this.#isHeld = true;
    process.on("exit", this.#release);
    this.#stdin.setRawMode(true).resume();
    this.write(turnOn([KEEP_TITLE, PASTE, FOCUS, OTHER_KEYS, KITTY_KEYS]) + ASK_BACKGROUND);
    this.#askAttributes();
  }

  setFullscreen(isOn: boolean): void {
    if (isOn !== this.#isFullscreen) this.write((isOn ? turnOn : turnOff)(this.#fullscreenModes));
    this.#isFullscreen = isOn;
  }

  /** Like `release`, but first reads what the terminal has yet to send, which would otherwise land in the shell. */
  async handBack(): Promise<void> {
    if (!this.#isHeld) return;
    this.#resetModes();
    this.#askAttributes();
    if (this.#stdin.readable)
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, Math.max(0, this.#waitingSince + ANSWER_MS - performance.now()));
        this.#onAnswered = () => resolve(clearTimeout(timer));
      });
    this.#onAnswered = undefined;
    this.#unanswered = 0;
    this.release();
  }

  release(): void {
    if (this.#isHeld) this.#resetModes();
    process.off("exit", this.#release);
    this.#stdin.setRawMode(false).pause();
  }

  setTitle(title: string): void {
    if (this.#isHeld) this.write(`\x1b]2;${oscText(title)}\x07`);
  }

  /** A desktop notification where the terminal is known to have them, and otherwise the bell. */
  notify(text: string): void {
    if (this.focused) return;
    const hasOsc9 = /iterm|wezterm|ghostty|kitty|warp/i.test(`${this.#env["TERM_PROGRAM"]} ${this.#env["TERM"]}`);
    this.write(hasOsc9 && !this.#env["TMUX"] ? `\x1b]9;tenon: ${oscText(text)}\x07` : "\x07");
  }

  #askAttributes(): void {
    if (this.#unanswered++ === 0) this.#waitingSince = performance.now();
    this.write(ASK_ATTRIBUTES);
  }

  #resetModes(): void {
    this.#isHeld = false;
    this.setFullscreen(false);
    this.write(`${turnOff([KEEP_TITLE, PASTE, FOCUS, OTHER_KEYS, KITTY_KEYS])}\x1b[0m\x1b[?25h`);
  }
}
