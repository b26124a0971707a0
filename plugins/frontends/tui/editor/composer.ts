import type { Scope } from "tenon/plugin-api";
import { Chat, type Suggestions } from "tenon/plugin-api/chat";
import type { Input } from "tenon/plugin-api/agent";
import { printable } from "tenon/plugin-api/kit/text";
import type { ImageBlock } from "tenon/plugin-api/messages";
import type { Keymap } from "../keymap.ts";
import type { Typing } from "../terminal/input.ts";
import { TOKEN } from "./buffer.ts";
import { Field, pastedText } from "./field.ts";
import { History } from "./history.ts";

/** A paste with more of either is shown as a token. */
const [PASTE_LINES, PASTE_LENGTH] = [10, 1500];

export interface Menu extends Suggestions {
  /** Unset until the user moves, unless the suggestions are eager. */
  selected: number | undefined;
  /** The text before the cursor that it was made for. */
  readonly typed: string;
}

/** The prompt that the user is writing, with its pastes, images, history and completions. */
export class Composer {
  readonly field = new Field(true);
  menu: Menu | undefined;
  history: History | undefined;
  readonly #keymap: Keymap;
  readonly #onChange: () => void;
  readonly #attached = new Map<string, string | ImageBlock>();
  #chat: Chat | undefined;
  #asked = "";
  #recall: { index: number; readonly draft: string } | undefined;

  constructor(keymap: Keymap, onChange: () => void) {
    this.#keymap = keymap;
    this.#onChange = onChange;
  }

  useScope(scope: Scope): void {
    this.history = new History(scope);
    this.#chat = scope.use(Chat);
    this.#asked = "";
  }

  /** With the pastes in it. */
  get text(): string {
    return this.field.text.replace(TOKEN, (token) => this.#pasteOf(token) ?? token);
  }

  set text(text: string) {
    this.field.set(pastedText(text));
    this.closeMenu();
  }

  get #typed(): string {
    return this.field.text.slice(0, this.field.cursor);
  }

  /** Empties the editor, and returns what it held. */
  take(): Input {
    const text = this.text.trimEnd();
    const images = (this.field.text.match(TOKEN) ?? [])
      .map((token) => this.#attached.get(token))
      .filter((each) => typeof each === "object");
    this.field.reset();
    this.closeMenu();
    this.#recall = undefined;
    return images.length > 0 ? [{ type: "text", text }, ...images] : text;
  }

  attachImage(image: ImageBlock): void {
    this.#attach(`[image #${this.#attached.size + 1}]`, image);
  }

  /** Returns whether the event was the editor's. Enter is not, unless it only completes. */
  handle(event: Typing): boolean {
    if (event.type === "paste") return this.#paste(pastedText(event.text));
    const is = this.#keymap.is.bind(this.#keymap, event.key);
    const direction = is("tui.editor.cursorUp") ? -1 : is("tui.editor.cursorDown") ? 1 : 0;
    const menu = this.menu?.typed === this.#typed ? this.menu : undefined;
    if (menu && direction)
      menu.selected = ((menu.selected ?? Math.min(0, -direction)) + direction + menu.items.length) % menu.items.length;
    else if (this.menu && is("app.interrupt")) this.closeMenu();
    else if (menu && is("tui.input.tab")) this.#accept(menu);
    else if (menu?.selected !== undefined && is("tui.input.submit")) return !this.#accept(menu);
    else if (is("tui.input.tab")) this.#openPaste();
    else if (is("tui.input.submit") && /(?<!\\)\\$/.test(this.field.before))
      this.field.replace(this.field.cursor - 1, this.field.cursor, "\n");
    else return this.field.handle(event, this.#keymap) || (direction !== 0 && this.#browse(direction));
    return true;
  }

  /** Looks for completions if the text has changed. */
  refreshMenu(): void {
    const typed = this.#typed;
    if (typed === this.#asked || !this.#chat) return;
    this.#asked = typed;
    const show = (found: Suggestions | undefined): void => {
      if (typed !== this.#asked || (!this.menu && !found?.items.length)) return;
      this.menu = found?.items.length ? { ...found, typed, selected: found.isEager ? 0 : undefined } : undefined;
      this.#onChange();
    };
    void this.#chat.suggest(typed).then(show, () => show(undefined));
  }

  /** It stays closed until the text changes. */
  closeMenu(): void {
    this.menu = undefined;
    this.#asked = this.#typed;
  }

  /** Returns whether the line is ready to be sent. */
  #accept({ from, items, selected = 0 }: Menu): boolean {
    const { insert = "", sends = false } = items[selected] ?? {};
    this.field.replace(from, this.field.cursor, printable(insert));
    this.menu = undefined;
    return sends;
  }

  #paste(text: string): true {
    const lines = text.trimEnd().split("\n").length;
    const size =
      lines > PASTE_LINES ? `${lines} lines` : text.length > PASTE_LENGTH ? `${text.length} characters` : undefined;
    if (size) this.#attach(`[paste #${this.#attached.size + 1}: ${size}]`, text);
    else this.field.insert(text);
    return true;
  }

  #attach(token: string, content: string | ImageBlock): void {
    this.#attached.set(token, content);
    this.field.insert(token);
  }

  #pasteOf(token: string): string | undefined {
    const content = this.#attached.get(token);
    return typeof content === "string" ? content : undefined;
  }

  #openPaste(): void {
    const { tokenBefore = "", cursor } = this.field;
    const text = this.#pasteOf(tokenBefore);
    if (text !== undefined) this.field.replace(cursor - tokenBefore.length, cursor, text);
  }

  #browse(direction: 1 | -1): true {
    const entries = this.history?.entries ?? [];
    const recall = (this.#recall ??= { index: entries.length, draft: this.field.text });
    const index = recall.index + direction;
    if (index >= 0 && index <= entries.length) {
      recall.index = index;
      this.field.set(pastedText(entries[index] ?? recall.draft));
      // So that the next press goes on through the history, and not through the lines.
      if (direction < 0 && this.field.text.includes("\n")) this.field.moveTo(0);
      this.closeMenu();
    }
    if (recall.index === entries.length) this.#recall = undefined;
    return true;
  }
}
