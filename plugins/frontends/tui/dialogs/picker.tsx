import fuzzysort from "fuzzysort";
import { Box, Text } from "ink";
import type { ReactElement } from "react";
import type { Choice, Picker } from "tenon/plugin-api/ui";
import { Hints, ItemList, Rows } from "../dock/parts.tsx";
import type { Look } from "../draw/look.ts";
import { singleRow } from "../draw/rows.ts";
import { Field } from "../editor/field.ts";
import type { Typing } from "../terminal/input.ts";
import { canonicalKey } from "../terminal/keys.ts";
import type { Dialog, DialogContext } from "./queue.ts";

type Picked = { readonly value: string; readonly action?: string };

const MAX_ROWS = 14;

/** Those that hold every word, in their own order. Failing that, the closest by letters. */
function matching(choices: readonly Choice[], query: string): readonly Choice[] {
  const words = query.toLowerCase().split(/\s+/);
  const exact = choices.filter(({ label, detail = "" }) =>
    words.every((word) => `${label} ${detail}`.toLowerCase().includes(word)),
  );
  return exact.length > 0
    ? exact
    : fuzzysort.go(query, choices, { key: "label", threshold: 0.3 }).map(({ obj }) => obj);
}

/** A long list that typing narrows. */
export class ListPicker implements Dialog {
  readonly title: string;
  #picker: Picker;
  readonly #context: DialogContext<Picked>;
  readonly #query = new Field();
  #matches: readonly Choice[];
  #selected: number;
  /** Where plain letters are actions, a search starts with `/`, so that no word sets them off. */
  readonly #hasLetterActions: boolean;
  #isSearching: boolean;

  constructor(picker: Picker, context: DialogContext<Picked>) {
    this.title = picker.title;
    this.#picker = picker;
    this.#context = context;
    this.#matches = picker.choices;
    this.#hasLetterActions = picker.actions?.some(({ key }) => key.length === 1) ?? false;
    this.#isSearching = !this.#hasLetterActions;
    this.#selected = Math.max(
      0,
      picker.choices.findIndex(({ value }) => value === picker.current),
    );
    picker.follow?.((choices) => this.#update(choices));
  }

  handle(event: Typing): boolean {
    const { keymap, answer } = this.#context;
    const key = event.type === "key" ? event.key : "";
    const action = this.#actions.find((each) => canonicalKey(each.key) === key);
    const value = this.#matches[this.#selected]?.value;
    const count = Math.max(1, this.#matches.length);
    if (this.#hasLetterActions && this.#isSearching && keymap.is(key, "tui.input.submit")) this.#isSearching = false;
    else if (action || keymap.is(key, "tui.input.submit")) {
      if (value !== undefined) answer({ value, ...(action && { action: action.id }) });
    } else if (keymap.is(key, "tui.editor.cursorUp")) this.#selected = (this.#selected + count - 1) % count;
    else if (keymap.is(key, "tui.editor.cursorDown")) this.#selected = (this.#selected + 1) % count;
    else if (keymap.is(key, "tui.altScreen.pageUp")) this.scroll(-MAX_ROWS);
    else if (keymap.is(key, "tui.altScreen.pageDown")) this.scroll(MAX_ROWS);
    else if (this.#isSearching) return this.#edit(event);
    else if (key === "/") this.#isSearching = true;
    else return event.type === "paste" || event.text !== undefined;
    return true;
  }

  scroll(rows: number): true {
    this.#selected = Math.max(0, Math.min(this.#selected + rows, this.#matches.length - 1));
    return true;
  }

  draw(look: Look, height: number): ReactElement {
    const { paint, width } = look;
    const { keymap } = this.#context;
    const { choices } = this.#picker;
    const count = this.#matches.length;
    // The height stays the same while the list is narrowed, so that nothing jumps.
    const rows = Math.max(1, Math.min(MAX_ROWS, choices.length, height - 5));
    const placeholder = this.#isSearching ? "Type to search" : "Press / to search";
    const hints = [
      {
        key: keymap.label("tui.input.submit"),
        label: this.#hasLetterActions && this.#isSearching ? "end the search" : "choose",
      },
      ...this.#actions,
      { key: keymap.label("app.interrupt"), label: "close" },
    ];
    return (
      <>
        <Box justifyContent="space-between" columnGap={2}>
          <Text wrap="truncate">{paint.bold(singleRow(this.title))}</Text>
          <Box flexShrink={0}>
            <Text>{paint.dim(count > 0 ? `${this.#selected + 1}/${count}` : "no match")}</Text>
          </Box>
        </Box>
        <Rows rows={this.#query.draw({ width, height: 1, paint, placeholder }).rows} />
        <Box height={rows} marginBottom={1}>
          <ItemList items={this.#matches} selected={this.#selected} height={rows} look={look} />
        </Box>
        <Hints hints={hints.map(({ key, label }) => [singleRow(key), singleRow(label)])} look={look} />
      </>
    );
  }

  get #actions(): NonNullable<Picker["actions"]> {
    return this.#picker.actions?.filter(({ key }) => key.length > 1 || !this.#isSearching) ?? [];
  }

  /** The search stays, and so does the selection, wherever its row has moved. */
  #update(choices: readonly Choice[]): void {
    const selected = this.#matches[this.#selected]?.value;
    this.#picker = { ...this.#picker, choices };
    this.#matches = matching(choices, this.#query.text);
    this.#selected = Math.max(
      0,
      this.#matches.findIndex(({ value }) => value === selected),
    );
    this.#context.redraw();
  }

  #edit(event: Typing): boolean {
    const before = this.#query.text;
    const isHandled = this.#query.handle(event, this.#context.keymap);
    if (this.#query.text !== before)
      [this.#matches, this.#selected] = [matching(this.#picker.choices, this.#query.text), 0];
    return isHandled;
  }
}
