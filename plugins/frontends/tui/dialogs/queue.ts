import type { ReactElement } from "react";
import type { Look } from "../draw/look.ts";
import type { Keymap } from "../keymap.ts";
import type { Typing } from "../terminal/input.ts";

export interface Dialog {
  readonly title: string;
  /** Returns whether it took the event. What it leaves can still scroll the transcript, or go to the draft. */
  handle(event: Typing): boolean;
  /** Returns whether it has anything to scroll. */
  scroll?(rows: number): boolean;
  /** In at most `height` rows. */
  draw(look: Look, height: number): ReactElement;
}

export interface DialogContext<T> {
  readonly keymap: Keymap;
  readonly answer: (value: T) => void;
  readonly redraw: () => void;
}

interface Waiting {
  readonly open: () => Dialog;
  readonly dismiss: () => void;
}

/** Shows dialogs one at a time, in the order asked. */
export class DialogQueue {
  current: Dialog | undefined;
  readonly #waiting: Waiting[] = [];
  readonly #keymap: Keymap;
  readonly #onChange: (opened?: Dialog) => void;
  #isClosed = false;

  constructor(keymap: Keymap, onChange: (opened?: Dialog) => void) {
    this.#keymap = keymap;
    this.#onChange = onChange;
  }

  /** How many wait for the current one to close. */
  get behind(): number {
    return Math.max(0, this.#waiting.length - 1);
  }

  ask<T>(make: (context: DialogContext<T>) => Dialog, signal?: AbortSignal): Promise<T | undefined> {
    if (signal?.aborted || this.#isClosed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const answer = (value?: T): void => {
        const index = this.#waiting.indexOf(waiting);
        if (index === -1) return;
        this.#waiting.splice(index, 1);
        signal?.removeEventListener("abort", waiting.dismiss);
        resolve(value);
        if (index === 0) this.#showNext();
        else this.#onChange();
      };
      const waiting: Waiting = {
        open: () => make({ keymap: this.#keymap, answer, redraw: () => this.#onChange() }),
        dismiss: () => answer(),
      };
      signal?.addEventListener("abort", waiting.dismiss);
      if (this.#waiting.push(waiting) === 1) this.#showNext();
      else this.#onChange();
    });
  }

  dismiss(): void {
    this.#waiting[0]?.dismiss();
  }

  /** Dismisses all, and any that come later. */
  close(): void {
    this.#isClosed = true;
    for (const waiting of this.#waiting.toReversed()) waiting.dismiss();
  }

  #showNext(): void {
    this.current = this.#waiting[0]?.open();
    this.#onChange(this.current);
  }
}
