import type { ReactElement } from "react";
import { Hints, Rows } from "../dock/parts.tsx";
import type { Look } from "../draw/look.ts";
import { hang } from "../draw/rows.ts";
import { Field } from "../editor/field.ts";
import type { Typing } from "../terminal/input.ts";
import { Search } from "../transcript/search.ts";
import type { Viewport } from "../transcript/viewport.ts";
import type { Dialog, DialogContext } from "./queue.ts";

export class SearchBar implements Dialog {
  readonly title = "Search";
  readonly search = new Search();
  readonly #field = new Field();
  readonly #context: DialogContext<void>;
  readonly #viewport: () => Viewport;

  constructor(context: DialogContext<void>, viewport: () => Viewport) {
    this.#context = context;
    this.#viewport = viewport;
  }

  handle(event: Typing): boolean {
    const { keymap } = this.#context;
    const key = event.type === "key" ? event.key : "";
    const direction = keymap.is(key, "tui.editor.cursorDown")
      ? 1
      : keymap.is(key, "tui.input.submit", "tui.editor.cursorUp", "tui.altScreen.search")
        ? -1
        : 0;
    const before = this.#field.text;
    if (direction && this.search.found) this.search.step(direction, this.#viewport());
    const isHandled = direction !== 0 || this.#field.handle(event, keymap);
    if (this.#field.text !== before) this.search.start(this.#field.text, this.#viewport());
    return isHandled;
  }

  draw(look: Look): ReactElement {
    const { paint, width } = look;
    const label = this.#field.text && !this.search.found ? paint.error("No match ") : paint.bold("Search   ");
    return (
      <>
        <Rows rows={hang(this.#field.draw({ width: width - 9, height: 1, paint }).rows, label)} />
        <Hints
          hints={[
            ["↑", "earlier"],
            ["↓", "later"],
            [this.#context.keymap.label("app.interrupt"), "close"],
          ]}
          look={look}
        />
      </>
    );
  }
}
