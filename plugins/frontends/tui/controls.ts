import { explain, Host, type Scope } from "tenon/plugin-api";
import type { Input } from "tenon/plugin-api/agent";
import type { Chat } from "tenon/plugin-api/chat";
import { Images } from "tenon/plugin-api/images";
import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import type { Ui } from "tenon/plugin-api/ui";
import { SearchBar } from "./dialogs/search-bar.tsx";
import type { Action } from "./keymap.ts";
import type { Painter } from "./painter.tsx";
import type { State } from "./state.ts";
import { clipboardImage } from "./terminal/clipboard.ts";
import { editExternally } from "./terminal/external-editor.ts";
import type { InputEvent, Pointer, Typing } from "./terminal/input.ts";
import { Selection } from "./transcript/selection.ts";

export interface Surroundings {
  readonly scope: Scope;
  readonly state: State;
  readonly painter: Painter;
  readonly ui: Ui;
  /** Rejects if no session could be opened. */
  readonly chat: Promise<Chat>;
  readonly exit: () => void;
  /** Lends the terminal to another program. */
  readonly lend: <T>(work: () => Promise<T> | T) => Promise<T>;
}

/** How soon a second press must follow to count as a double one. */
const TWICE_MS = { "app.clear": 2000, "app.interrupt": 500 };

const PANE_STEP_COLUMNS = 4;

/** Returning false leaves the key to the next that wants it. */
type Handlers = Partial<Record<Action, () => boolean | void>>;

/** What keys and the mouse do. */
export class Controls {
  readonly #around: Surroundings;
  readonly #state: State;
  #previous: { readonly action: Action; readonly at: number } | undefined;
  #holdsDivider = false;

  constructor(around: Surroundings) {
    this.#around = around;
    this.#state = around.state;
  }

  handle(event: InputEvent): void {
    const state = this.#state;
    switch (event.type) {
      case "key":
      case "paste":
        this.#type(event);
        return state.changed("dock");
      case "wheel":
        if (state.dialogs.current?.scroll?.(event.rows)) return state.changed("dock");
        return this.#around.painter.viewport.scroll(event.rows);
      case "background":
        if (state.background?.join() === event.colour.join()) return;
        state.background = event.colour;
        return state.changed("look");
      case "focus":
        return state.refreshFacts();
      case "attributes":
        return;
      default:
        if (!this.#dragDivider(event)) this.#select(event);
    }
  }

  #type(event: Typing): void {
    const state = this.#state;
    const { dialogs, composer, keymap } = state;
    const key = event.type === "key" ? event.key : "";
    const bindings = keymap.boundTo(key);
    const run = (handlers: Handlers): boolean =>
      bindings.some(({ id }) => id in handlers && handlers[id as Action]?.() !== false);
    const isText = event.type === "paste" || event.text !== undefined;
    state.selection = undefined;
    if (!keymap.is(key, "app.clear", "app.interrupt")) this.#previous = undefined;
    if (dialogs.current && keymap.is(key, "app.interrupt", "app.clear")) return dialogs.dismiss();
    if (dialogs.current?.handle(event) || run(this.#anywhere)) return;
    if (isText) state.typedAt = performance.now();
    if (dialogs.current && !isText) return;
    if (keymap.is(key, "app.exit") && !composer.field.text) return this.#around.exit();
    if (composer.handle(event) || run(this.#inEditor)) return;
    const command = bindings.find((binding) => binding.command)?.command;
    if (command) this.#submit(command.replace(/^\/?/, "/"));
  }

  readonly #anywhere: Handlers = {
    "app.suspend": () => this.#attempt(() => this.#around.lend(() => process.kill(0, "SIGTSTP"))),
    "app.tools.expand": () => this.#toggle("details"),
    "app.thinking.toggle": () => this.#toggle("thinking"),
    "tui.altScreen.pageUp": () => this.#page(-1),
    "tui.altScreen.pageDown": () => this.#page(1),
    "tui.altScreen.top": () => this.#around.painter.viewport.show({ block: 0, row: 0 }),
    "tui.altScreen.bottom": () => this.#around.painter.viewport.follow(),
    "tui.altScreen.previousPrompt": () => this.#around.painter.viewport.toPrompt(-1),
    "tui.altScreen.nextPrompt": () => this.#around.painter.viewport.toPrompt(1),
    "tui.pane.wider": () => this.#stepDivider(-1),
    "tui.pane.narrower": () => this.#stepDivider(1),
  };

  readonly #inEditor: Handlers = {
    "tui.input.submit": () => this.#send(false),
    "app.message.followUp": () => this.#send(true),
    "app.message.dequeue": () =>
      this.#takeBack(
        Object.values(this.#state.session?.dequeue() ?? {})
          .flat()
          .map(withoutAttachments),
      ),
    "app.interrupt": () => this.#escape(),
    "app.clear": () => this.#clear(),
    "app.editor.external": () => this.#attempt(() => this.#editExternally()),
    "app.clipboard.pasteImage": () => this.#attempt(() => this.#pasteImage()),
    "app.history.search": () => this.#attempt(() => this.#searchHistory()),
    "tui.altScreen.search": () =>
      this.#attempt(() =>
        this.#state.dialogs.ask<void>((context) => new SearchBar(context, () => this.#around.painter.viewport)),
      ),
  };

  #attempt(work: () => Promise<unknown>): void {
    void work()
      .catch((error: unknown) => this.#state.show({ type: "text", tone: "error", text: explain(error) }))
      .then(() => this.#state.changed("dock"));
  }

  #withChat(work: (chat: Chat) => Promise<void>): void {
    // A failure to start is reported once, when the UI has closed.
    this.#attempt(() => this.#around.chat.then(work, () => {}));
  }

  #toggle(what: "details" | "thinking"): void {
    const { viewport } = this.#around.painter;
    const block = viewport.isFollowing ? undefined : viewport.top.block;
    this.#state[what] = !this.#state[what];
    this.#state.changed("look");
    if (block !== undefined) this.#around.painter.viewport.show({ block, row: 0 });
  }

  #page(direction: 1 | -1): void {
    const { viewport } = this.#around.painter;
    viewport.scroll(direction * Math.max(1, viewport.height - 2));
  }

  #send(followUp: boolean): void {
    const { composer } = this.#state;
    if (!composer.field.text.trim()) return this.#around.painter.viewport.follow();
    const input = composer.take();
    this.#state.typedAt = -Infinity;
    const text = typeof input === "string" ? input : textOf(input);
    this.#withChat(async () => composer.history?.add(text));
    this.#submit(input, followUp, text.startsWith("/") ? oneLine(text, 200) : undefined);
  }

  #submit(input: Input, followUp = false, typedCommand?: string): void {
    const state = this.#state;
    this.#around.painter.viewport.follow();
    state.commands++;
    this.#withChat((chat) => {
      state.typedCommand = typedCommand;
      return chat.submit(input, { followUp }).finally(() => {
        if (state.typedCommand === typedCommand) state.typedCommand = undefined;
        state.commands--;
        state.refreshFacts();
      });
    });
  }

  #takeBack(queued: readonly string[]): void {
    const { composer } = this.#state;
    if (queued.length > 0) composer.text = [...queued, composer.field.text].filter(Boolean).join("\n\n");
  }

  #interrupt(): void {
    this.#withChat(async (chat) => this.#takeBack(await chat.interrupt()));
  }

  #isSecondPress(action: keyof typeof TWICE_MS): boolean {
    const at = performance.now();
    const isSecond = this.#previous?.action === action && at - this.#previous.at < TWICE_MS[action];
    this.#previous = isSecond ? undefined : { action, at };
    return isSecond;
  }

  #escape(): void {
    const { isBusy, details, composer, options } = this.#state;
    if (details) return this.#toggle("details");
    if (isBusy) return this.#interrupt();
    this.#around.painter.viewport.follow();
    if (this.#isSecondPress("app.interrupt") && !composer.field.text && options.doubleEscape)
      this.#submit(options.doubleEscape);
  }

  #clear(): void {
    const state = this.#state;
    if (this.#isSecondPress("app.clear")) return this.#around.exit();
    if (state.composer.field.text) state.composer.text = "";
    else if (state.isBusy) this.#interrupt();
    state.flash(`Press ${state.keymap.label("app.clear")} again to exit`);
  }

  async #editExternally(): Promise<void> {
    const { composer, options } = this.#state;
    composer.text = await this.#around.lend(() =>
      editExternally(composer.text, options.externalEditor, this.#around.scope.use(Host)),
    );
  }

  async #pasteImage(): Promise<void> {
    const { scope } = this.#around;
    const bytes = await clipboardImage(scope.use(Host).env);
    const images = bytes && (await scope.load(Images));
    if (bytes && images?.recognises(bytes)) this.#state.composer.attachImage(await images.attach(bytes));
    else this.#state.flash("No image on the clipboard. Use @path to attach a file.");
  }

  async #searchHistory(): Promise<void> {
    const { composer } = this.#state;
    const choices = [...new Set(composer.history?.entries.toReversed())].map((value) => ({ value, label: value }));
    const picked = await this.#around.ui.pick({ title: "Earlier prompts", choices });
    if (picked) composer.text = picked.value;
  }

  #stepDivider(direction: 1 | -1): void {
    const { painter } = this.#around;
    if (painter.divider !== undefined) painter.moveDivider(painter.divider + direction * PANE_STEP_COLUMNS);
  }

  /** Returns whether the pointer holds the divider, which the blank cell on either side of it also catches. */
  #dragDivider({ type, column, row }: Pointer): boolean {
    const { painter } = this.#around;
    if (type === "press")
      this.#holdsDivider = row < painter.viewport.height && Math.abs(column - (painter.divider ?? Infinity)) <= 1;
    else if (type === "drag" && this.#holdsDivider) painter.moveDivider(column);
    return this.#holdsDivider;
  }

  #select({ type, column, row }: Pointer): void {
    const state = this.#state;
    const { visible, viewport } = this.#around.painter;
    const under = visible[row] ?? (type === "press" ? undefined : visible.at(-1));
    const cell = under && { block: under.block, row: under.row, column: visible[row] ? column : viewport.look.width };
    if (type === "press") state.selection = cell && new Selection(cell);
    if (!state.selection || !cell) return;
    state.selection.end = cell;
    if (type === "drag" && (row === 0 || row >= viewport.height)) viewport.scroll(row === 0 ? -1 : 1);
    const text = type === "release" && !state.selection.isEmpty && state.selection.text(viewport);
    if (text) this.#around.ui.copy(text);
  }
}
