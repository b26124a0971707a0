import { printable } from "tenon/plugin-api/kit/text";
import { CARET } from "../dock/ink-region.ts";
import type { Palette } from "../draw/palette.ts";
import { clip } from "../draw/rows.ts";
import type { Keymap } from "../keymap.ts";
import type { Typing } from "../terminal/input.ts";
import { TextBuffer, TOKEN } from "./buffer.ts";
import { graphemesOf } from "./graphemes.ts";
import { layOut, offsetBeside, rowOf, shown } from "./layout.ts";

/** Terminals paste line ends as carriage returns. */
export const pastedText = (text: string): string => printable(text.replace(/\r\n?/g, "\n"));

export interface FieldLook {
  readonly width: number;
  readonly height: number;
  readonly paint: Palette;
  readonly placeholder?: string | undefined;
  readonly isSecret?: boolean;
}

/** A place to type: a buffer, its keys, and its rows with the caret in them. */
export class Field extends TextBuffer {
  readonly #isMultiline: boolean;
  #width = 72;
  #top = 0;

  constructor(isMultiline = false) {
    super();
    this.#isMultiline = isMultiline;
  }

  /** Returns whether the event was one of editing. */
  handle(event: Typing, keymap: Keymap): boolean {
    if (event.type === "paste") {
      const text = pastedText(event.text);
      this.insert(this.#isMultiline ? text : text.trim().replaceAll("\n", " "));
    } else if (event.text) this.type(printable(event.text));
    else if (this.#isMultiline && keymap.is(event.key, "tui.input.newLine")) this.insert("\n");
    else if (keymap.is(event.key, "tui.editor.cursorUp")) return this.#moveRow(-1);
    else if (keymap.is(event.key, "tui.editor.cursorDown")) return this.#moveRow(1);
    else return keymap.boundTo(event.key).some(({ id }) => this.perform(id));
    return true;
  }

  /** At most `height` rows, around the cursor, and how many are out of sight. */
  draw({ width, height, paint, placeholder = "", isSecret }: FieldLook): { rows: string[]; hidden: number } {
    // The last cell is kept for the caret.
    this.#width = Math.max(2, width - 1);
    if (!this.text) return { rows: [paint.dim(withCaret(clip(placeholder, this.#width), 0))], hidden: 0 };
    const all = layOut(isSecret ? "•".repeat(this.text.length) : this.text, this.#width);
    const current = rowOf(all, this.cursor);
    this.#top = Math.max(0, current - height + 1, Math.min(this.#top, current, all.length - height));
    const rows = all.slice(this.#top, this.#top + height).map(({ start, text }, index) => {
      const row = this.#top + index === current ? withCaret(text, this.cursor - start) : text;
      return shown(row).replace(TOKEN, (token) => paint.accent(token));
    });
    return { rows, hidden: all.length - rows.length };
  }

  #moveRow(direction: 1 | -1): boolean {
    const offset = offsetBeside(layOut(this.text, this.#width), this.cursor, direction);
    if (offset !== undefined) this.moveTo(offset);
    return offset !== undefined;
  }
}

function withCaret(text: string, at: number): string {
  const [under = ""] = graphemesOf(text.slice(at));
  return text.slice(0, at) + CARET[0] + (under || " ") + CARET[1] + text.slice(at + under.length);
}
