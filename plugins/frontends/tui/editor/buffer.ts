import type { Action } from "../keymap.ts";
import { graphemesOf } from "./graphemes.ts";

/** What stands in the text for a large paste or an image. It is moved over and deleted as one character. */
export const TOKEN = /\[(?:paste #\d+: \d+ \w+|image #\d+)\]/g;

const [TOKEN_BEFORE, TOKEN_AFTER] = [new RegExp(`${TOKEN.source}$`), new RegExp(`^${TOKEN.source}`)];
/** How far to look for the edge of a character or word. */
const REACH = 200;
const UNDO_STEPS = 200;

/** Text with a cursor, undo and a kill ring. */
export class TextBuffer {
  text = "";
  cursor = 0;
  readonly #undo: [text: string, cursor: number][] = [];
  readonly #cuts: string[] = [];
  /** Runs of typing are undone together, and runs of cuts are put back together. */
  #last: "typing" | "cut" | "yank" | undefined;

  get before(): string {
    return this.text.slice(Math.max(0, this.cursor - REACH), this.cursor);
  }

  get tokenBefore(): string | undefined {
    return TOKEN_BEFORE.exec(this.before)?.[0];
  }

  get #after(): string {
    return this.text.slice(this.cursor, this.cursor + REACH);
  }

  set(text: string): void {
    this.replace(0, this.text.length, text);
  }

  /** Also forgets what could be undone. */
  reset(): void {
    this.set("");
    this.#undo.length = 0;
  }

  insert(text: string): void {
    this.replace(this.cursor, this.cursor, text);
  }

  type(character: string): void {
    const goesOn = this.#last === "typing" && character !== " ";
    this.insert(character);
    if (goesOn) this.#undo.pop();
    this.#last = "typing";
  }

  replace(from: number, to: number, text: string): void {
    if (from === to && !text) return;
    if (this.#undo.push([this.text, this.cursor]) > UNDO_STEPS) this.#undo.shift();
    this.text = this.text.slice(0, from) + text + this.text.slice(to);
    this.moveTo(from + text.length);
  }

  moveTo(offset: number): void {
    this.cursor = offset;
    this.#last = undefined;
  }

  /** Returns whether the action is one of editing. */
  perform(action: string): boolean {
    const edit = this.#edits[action as Action];
    edit?.();
    return edit !== undefined;
  }

  readonly #edits: Partial<Record<Action, () => void>> = {
    "tui.editor.cursorLeft": () => this.moveTo(this.#left()),
    "tui.editor.cursorRight": () => this.moveTo(this.#right()),
    "tui.editor.cursorWordLeft": () => this.moveTo(this.#wordLeft()),
    "tui.editor.cursorWordRight": () => this.moveTo(this.#wordRight()),
    "tui.editor.cursorLineStart": () => this.moveTo(this.#lineStart()),
    "tui.editor.cursorLineEnd": () => this.moveTo(this.#lineEnd()),
    "tui.editor.deleteCharBackward": () => this.replace(this.#left(), this.cursor, ""),
    "tui.editor.deleteCharForward": () => this.replace(this.cursor, this.#right(), ""),
    "tui.editor.deleteWordBackward": () => this.#cut(this.#wordLeft(), this.cursor),
    "tui.editor.deleteWordForward": () => this.#cut(this.cursor, this.#wordRight()),
    "tui.editor.deleteToLineStart": () => this.#cut(Math.min(this.#lineStart(), this.#left()), this.cursor),
    "tui.editor.deleteToLineEnd": () => this.#cut(this.cursor, Math.max(this.#lineEnd(), this.#right())),
    "tui.editor.yank": () => this.#yank(this.cursor),
    "tui.editor.yankPop": () => {
      const last = this.#last === "yank" ? this.#cuts.pop() : undefined;
      if (last === undefined) return;
      this.#cuts.unshift(last);
      this.#yank(this.cursor - last.length);
    },
    "tui.editor.undo": () => {
      const [text, cursor] = this.#undo.pop() ?? [this.text, this.cursor];
      this.text = text;
      this.moveTo(cursor);
    },
  };

  #left(): number {
    return this.cursor - (this.tokenBefore ?? graphemesOf(this.before).at(-1) ?? "").length;
  }

  #right(): number {
    return this.cursor + (TOKEN_AFTER.exec(this.#after)?.[0] ?? graphemesOf(this.#after)[0] ?? "").length;
  }

  #wordLeft(): number {
    const before = this.before.trimEnd();
    const word = TOKEN_BEFORE.exec(before) ?? /(?:[\p{L}\p{N}\p{M}_]+|[^\s\p{L}\p{N}_]+)$/u.exec(before);
    return this.cursor - this.before.length + (word?.index ?? 0);
  }

  #wordRight(): number {
    const after = this.#after.trimStart();
    const word = TOKEN_AFTER.exec(after) ?? /^(?:[\p{L}\p{N}\p{M}_]+|[^\s\p{L}\p{N}_]+)/u.exec(after);
    return this.cursor + this.#after.length - after.length + (word?.[0].length ?? 0);
  }

  #lineStart(): number {
    return this.cursor === 0 ? 0 : this.text.lastIndexOf("\n", this.cursor - 1) + 1;
  }

  #lineEnd(): number {
    const end = this.text.indexOf("\n", this.cursor);
    return end === -1 ? this.text.length : end;
  }

  #cut(from: number, to: number): void {
    if (from === to) return;
    const piece = this.text.slice(from, to);
    const earlier = (this.#last === "cut" && this.#cuts.pop()) || "";
    this.#cuts.push(from < this.cursor ? piece + earlier : earlier + piece);
    this.replace(from, to, "");
    this.#last = "cut";
  }

  #yank(from: number): void {
    this.replace(from, this.cursor, this.#cuts.at(-1) ?? "");
    this.#last = "yank";
  }
}
