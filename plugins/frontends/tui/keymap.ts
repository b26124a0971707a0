import { join } from "node:path";
import { defineService, explain, Host, UsageError, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord } from "tenon/plugin-api/kit/records";
import { findFile, readOptionalFile } from "tenon/plugin-api/kit/user-files";
import { Keys } from "tenon/plugin-api/ui";
import { canonicalKey } from "./terminal/keys.ts";

/** Each action's description, then its default keys. */
const ACTIONS = {
  "tui.input.submit": ["Send, or steer the run", "enter"],
  "tui.input.newLine": ["New line", "shift+enter", "ctrl+j"],
  "tui.input.tab": ["Complete, or open the paste before the cursor", "tab"],
  "app.message.followUp": ["Send when the run has ended", "alt+enter"],
  "app.message.dequeue": ["Take back the queued messages", "alt+up"],
  "app.interrupt": ["Interrupt, or close what is open", "escape"],
  "app.clear": ["Clear the draft or interrupt; twice exits", "ctrl+c"],
  "app.exit": ["Exit, if the draft is empty", "ctrl+d"],
  "app.suspend": ["Suspend", "ctrl+z"],
  "app.tools.expand": ["Show or hide all details", "ctrl+o"],
  "app.thinking.toggle": ["Show or hide thinking", "ctrl+t"],
  "app.editor.external": ["Edit the draft in your editor", "ctrl+g"],
  "app.clipboard.pasteImage": ["Paste an image", "ctrl+v"],
  "app.history.search": ["Search earlier prompts", "ctrl+r"],
  "tui.altScreen.search": ["Search the conversation", "ctrl+s", "ctrl+shift+f"],
  "tui.altScreen.pageUp": ["Scroll up", "pageup"],
  "tui.altScreen.pageDown": ["Scroll down", "pagedown"],
  "tui.altScreen.top": ["Scroll to the start", "ctrl+home"],
  "tui.altScreen.bottom": ["Scroll to the end", "ctrl+end"],
  "tui.altScreen.previousPrompt": ["Scroll to the previous prompt", "ctrl+up"],
  "tui.altScreen.nextPrompt": ["Scroll to the next prompt", "ctrl+down"],
  "tui.pane.wider": ["Widen the pane", "ctrl+shift+left"],
  "tui.pane.narrower": ["Narrow the pane", "ctrl+shift+right"],
  "tui.editor.cursorUp": ["Up, or an earlier prompt", "up"],
  "tui.editor.cursorDown": ["Down, or a later prompt", "down"],
  "tui.editor.cursorLeft": ["Left", "left", "ctrl+b"],
  "tui.editor.cursorRight": ["Right", "right", "ctrl+f"],
  "tui.editor.cursorWordLeft": ["A word left", "alt+b", "alt+left", "ctrl+left"],
  "tui.editor.cursorWordRight": ["A word right", "alt+f", "alt+right", "ctrl+right"],
  "tui.editor.cursorLineStart": ["To the start of the line", "ctrl+a", "home"],
  "tui.editor.cursorLineEnd": ["To the end of the line", "ctrl+e", "end"],
  "tui.editor.deleteCharBackward": ["Delete to the left", "backspace", "shift+backspace"],
  "tui.editor.deleteCharForward": ["Delete to the right", "delete", "ctrl+d"],
  "tui.editor.deleteWordBackward": ["Cut a word to the left", "ctrl+w", "alt+backspace", "ctrl+backspace"],
  "tui.editor.deleteWordForward": ["Cut a word to the right", "alt+d", "alt+delete"],
  "tui.editor.deleteToLineStart": ["Cut to the start of the line", "ctrl+u"],
  "tui.editor.deleteToLineEnd": ["Cut to the end of the line", "ctrl+k"],
  "tui.editor.yank": ["Put back the last cut", "ctrl+y"],
  "tui.editor.yankPop": ["Swap that for the cut before", "alt+y"],
  "tui.editor.undo": ["Undo", "ctrl+-"],
} as const;

export type Action = keyof typeof ACTIONS;

export interface Binding {
  readonly id: string;
  readonly description: string;
  readonly keys: readonly string[];
  /** Set for a plugin's key. */
  readonly command?: string | undefined;
}

const FILE = "keybindings.json";

/** The defaults, the keys of plugins, and keybindings.json on top. */
export class Keymap {
  readonly file: string;
  bindings: readonly Binding[] = [];
  #byKey = new Map<string, Binding[]>();

  constructor(scope: Scope) {
    const { home } = scope.use(Host);
    this.file = findFile(home, FILE) ?? join(home, FILE);
    this.load(scope);
  }

  /** What is wrong in the file is reported, and the defaults stand in for it. */
  load(scope: Scope): void {
    const defaults: Binding[] = [
      ...Object.entries(ACTIONS).map(([id, [description, ...keys]]) => ({ id, description, keys })),
      ...[...scope.list(Keys).values()].map(({ name, data: { description = "", keys = [], command } }) => ({
        id: name,
        description,
        keys: keys.flatMap((key) => canonicalKey(key) ?? []),
        command,
      })),
    ];
    const chosen = this.#read(new Set(defaults.map(({ id }) => id)), scope.use(Host));
    const taken = new Set([...chosen.values()].flat());
    this.bindings = defaults.map((binding) => ({
      ...binding,
      keys: chosen.get(binding.id) ?? binding.keys.filter((key) => !taken.has(key)),
    }));
    this.#byKey = new Map();
    for (const binding of this.bindings) {
      for (const key of binding.keys) this.#byKey.set(key, [...this.boundTo(key), binding]);
    }
  }

  /** In the order in which they get their chance. */
  boundTo(key: string): readonly Binding[] {
    return this.#byKey.get(key) ?? [];
  }

  is(key: string, ...actions: Action[]): boolean {
    return this.boundTo(key).some(({ id }) => actions.includes(id as Action));
  }

  /** The key to name in a hint. */
  label(action: Action): string {
    return this.bindings.find(({ id }) => id === action)?.keys[0]?.replace("escape", "esc") ?? "(no key)";
  }

  #read(ids: ReadonlySet<string>, host: Host): Map<string, string[]> {
    const chosen = new Map<string, string[]>();
    try {
      const json = parseJsonc(readOptionalFile(this.file), this.file) ?? {};
      if (!isRecord(json)) throw new UsageError(`${this.file} must hold an object.`, { code: "malformed_file" });
      for (const [id, value] of Object.entries(json)) {
        const keys = [value].flat().map((key) => (typeof key === "string" ? canonicalKey(key) : undefined));
        if (!ids.has(id)) host.warn(`${this.file}: there is no action "${id}". /keybindings lists them.`);
        else if (keys.every((key) => key !== undefined)) chosen.set(id, keys);
        else
          host.warn(`${this.file}: ${JSON.stringify(value)} is not a key, or a list of keys, such as "ctrl+shift+p".`);
      }
    } catch (error) {
      host.warn(explain(error), error);
    }
    return chosen;
  }
}

/** The running UI's keymap, in each of its sessions. */
export const ActiveKeymap = defineService<Keymap>("tui.keymap");
