/* oxlint-disable no-control-regex */
import type { Rgb } from "tenon/plugin-api/themes";
import { keyOfCharacter, keyOfSequence } from "./keys.ts";

/** `text` is set if the key types something. */
export type Keystroke = { readonly type: "key"; readonly key: string; readonly text?: string };
export type Typing = Keystroke | { readonly type: "paste"; readonly text: string };
export type Pointer = { readonly type: "press" | "drag" | "release"; readonly column: number; readonly row: number };

export type InputEvent =
  | Typing
  | Pointer
  | { readonly type: "wheel"; readonly rows: number }
  | { readonly type: "focus"; readonly focused: boolean }
  | { readonly type: "background"; readonly colour: Rgb }
  /** The answer to a request for the terminal's attributes, which follows the answers to all earlier requests. */
  | { readonly type: "attributes" };

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const SEQUENCE =
  /\x1b(?:\[(?<parameters>[0-?]*)[ -/]*(?<final>[@-~])|O(?<letter>[A-Z])|\](?<answer>\d[^\x07\x1b]*)(?:\x07|\x1b\\))/y;
const UNFINISHED = /\x1b(?:\[[0-?]*|O|\](?:\d[^\x07\x1b]*\x1b?)?)?$/y;
const CHARACTER = /(?<alt>\x1b(?!\x1b))?(?<character>[^])/uy;
/** How long the rest of a sequence may take: short after a lone escape, which is a key itself. */
const [ESCAPE_MS, SEQUENCE_MS, PASTE_MS] = [25, 500, 3000];
const WHEEL_ROWS = 3;

function mouseEvent(parameters: string, final: string): InputEvent | undefined {
  const [button = 0, column = 1, row = 1] = parameters.slice(1).split(";").map(Number);
  if (button === 64 || button === 65) return { type: "wheel", rows: button === 64 ? -WHEEL_ROWS : WHEEL_ROWS };
  if (button !== 0 && button !== 32) return undefined;
  return { type: final === "m" ? "release" : button === 0 ? "press" : "drag", column: column - 1, row: row - 1 };
}

function eventOf({
  parameters = "",
  letter,
  final = letter ?? "",
  answer,
}: Record<string, string | undefined>): InputEvent | undefined {
  if (answer !== undefined) {
    const [, red, green = "", blue = ""] = /^11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)/.exec(answer) ?? [];
    return red
      ? { type: "background", colour: [parseInt(red, 16), parseInt(green, 16), parseInt(blue, 16)] }
      : undefined;
  }
  if (parameters.startsWith("<")) return mouseEvent(parameters, final);
  if (parameters.startsWith("?")) return final === "c" ? { type: "attributes" } : undefined;
  if (final === "I" || final === "O") return { type: "focus", focused: final === "I" };
  const key = keyOfSequence(parameters, final);
  if (key === "shift+space") return { type: "key", key, text: " " };
  return key ? { type: "key", key } : undefined;
}

/** Turns what a terminal sends into events, however it is cut into chunks. */
export class InputDecoder {
  readonly #emit: (event: InputEvent) => void;
  #pending = "";
  #paste: string[] | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(emit: (event: InputEvent) => void) {
    this.#emit = emit;
  }

  write(chunk: string): void {
    clearTimeout(this.#timer);
    this.#decode(this.#pending + chunk, false);
    if (!this.#pending && !this.#paste) return;
    const wait = this.#paste ? PASTE_MS : this.#pending.length <= 2 ? ESCAPE_MS : SEQUENCE_MS;
    // Timers run before input is read, so after a busy spell the rest gets one more turn to arrive.
    this.#timer = setTimeout(() => (this.#timer = setTimeout(() => this.#giveUp(), 1).unref()), wait).unref();
  }

  #giveUp(): void {
    this.#decode(this.#paste ? this.#pending + PASTE_END : this.#pending.length <= 2 ? this.#pending : "", true);
  }

  #decode(text: string, isComplete: boolean): void {
    this.#pending = "";
    for (let at = 0; at < text.length;)
      at = this.#paste ? this.#readPaste(this.#paste, text, at) : this.#readKey(text, at, isComplete);
  }

  #readPaste(parts: string[], text: string, at: number): number {
    const end = text.indexOf(PASTE_END, at);
    if (end === -1) {
      const safe = Math.max(at, text.length - PASTE_END.length);
      parts.push(text.slice(at, safe));
      this.#pending = text.slice(safe);
      return text.length;
    }
    this.#paste = undefined;
    this.#emit({ type: "paste", text: parts.join("") + text.slice(at, end) });
    return end + PASTE_END.length;
  }

  #readKey(text: string, at: number, isComplete: boolean): number {
    SEQUENCE.lastIndex = UNFINISHED.lastIndex = CHARACTER.lastIndex = at;
    const sequence = SEQUENCE.exec(text);
    if (sequence) {
      if (sequence[0] === PASTE_START) this.#paste = [];
      const event = eventOf(sequence.groups ?? {});
      if (event) this.#emit(event);
      return at + sequence[0].length;
    }
    if (!isComplete && UNFINISHED.test(text)) {
      this.#pending = text.slice(at);
      return text.length;
    }
    const { alt = "", character = "" } = CHARACTER.exec(text)?.groups ?? {};
    const types = !alt && /\P{Cc}/u.test(character);
    this.#emit({ type: "key", key: keyOfCharacter(character, alt !== ""), ...(types && { text: character }) });
    return at + alt.length + character.length;
  }
}
