import { definePoint, defineService } from "./tokens.ts";
import type { View } from "./views.ts";

interface Dialog {
  readonly title: string;
  /** Dismisses the dialog. */
  readonly signal?: AbortSignal | undefined;
}

export interface Question extends Dialog {
  /** What is being decided, in words. It may hold any characters. */
  readonly detail?: string;
  /** The thing itself, such as a diff. It is shown above `detail`. */
  readonly view?: View | undefined;
  readonly options: readonly string[];
  /** Marks a permission question: the first option allows once, the last refuses, and the others allow lastingly. */
  readonly approval?: { readonly callId: string | undefined } | undefined;
}

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly detail?: string | undefined;
  /** For trees. */
  readonly depth?: number;
}

export interface Picker extends Dialog {
  readonly choices: readonly Choice[];
  /** A frontend that can redraw the open list calls this once, with the way to give it new choices. */
  readonly follow?: (update: (choices: readonly Choice[]) => void) => void;
  /** The value that is selected at first. */
  readonly current?: string | undefined;
  /** Other things to do with the selected choice. `key` is written as in keybindings.json. */
  readonly actions?: readonly { readonly id: string; readonly key: string; readonly label: string }[];
}

export interface TextRequest extends Dialog {
  readonly initial?: string | undefined;
  readonly placeholder?: string | undefined;
  /** A secret is not echoed. */
  readonly kind?: "line" | "lines" | "secret";
}

/** `status` is an item of the footer, `above` and `below` are beside the editor, and `pane` is beside the transcript. */
export type Slot = "status" | "above" | "below" | "pane";

/**
 * The user, as a plugin reaches them. A frontend provides it in a session's scope; headless runs have none.
 * Dialogs are shown one at a time, and resolve to nothing if they are dismissed.
 */
export interface Ui {
  /** For a few options. Keys that were typed before it appeared never answer it. */
  select(question: Question): Promise<string | undefined>;
  /** For a long list, which the user can search. */
  pick(picker: Picker): Promise<{ readonly value: string; readonly action?: string } | undefined>;
  input(request: TextRequest): Promise<string | undefined>;
  /** Adds to what is on screen. Neither the log nor the model gets it. */
  show(view: View): void;
  /** Keeps a view in sight until it is replaced, removed by giving none, or the session ends. */
  place(slot: Slot, name: string, view: View | undefined): void;
  /** Replaces the text that the user is about to send. */
  setDraft(text: string): void;
  copy(text: string): void;
  setTitle(title: string): void;
}

export const Ui = defineService<Ui>("ui");

export interface KeyAction {
  readonly description: string;
  /** The defaults, such as `ctrl+l`. keybindings.json overrides them by the entry's name. */
  readonly keys: readonly string[];
  /** The slash command that the key runs, with its arguments. */
  readonly command: string;
}

export const Keys = definePoint<KeyAction, KeyAction>("keys");

/** As a question's `options`, these mark a confirmation, which a frontend may show in a form of its own. */
export const YES_OR_NO = ["Yes", "No"] as const;

/** Other words for what a frontend says by itself. */
export interface Labels {
  /** While the model works. */
  readonly working?: string;
  /** In place of thinking that is not shown. */
  readonly thinking?: string;
  /** The frames of the animation beside `working`. */
  readonly spinner?: readonly string[];
}

/** Contribute to a session's scope. Of each field, the latest wins. */
export const Labels = definePoint<Labels, Labels>("labels");

export interface Completion {
  /** Where the text starts that an item replaces. */
  readonly from: number;
  readonly items: readonly { readonly label: string; readonly detail?: string | undefined; readonly insert: string }[];
}

/** Asked, as the user types, with the text before the cursor. The first to answer wins, ahead of commands and files. */
export const Completions = definePoint<(typed: string) => Promise<Completion | undefined>>("completions");
