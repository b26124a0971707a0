import { randomBytes } from "node:crypto";
import { addAbortListener } from "node:events";
import type { LiveEvent, OpenDialog, PlacedView } from "tenon/plugin-api/live";
import type { Picker, Question, Slot, TextRequest, Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";

interface Answer {
  readonly value: string;
  readonly action?: string;
}

const newId = (): string => randomBytes(6).toString("hex");

function isOffered(dialog: OpenDialog, value: string, action: string | undefined): boolean {
  if (dialog.kind === "input") return true;
  if (dialog.kind === "select") return dialog.options.includes(value);
  const hasAction = action === undefined || dialog.actions?.some(({ id }) => id === action) === true;
  return hasAction && dialog.choices.some((choice) => choice.value === value);
}

/** A user who comes and goes: what is asked or placed is kept for whoever looks next. */
export class HeldUi implements Ui {
  readonly #emit: (event: LiveEvent) => void;
  readonly #waiting = new Map<string, { readonly dialog: OpenDialog; readonly settle: (answer?: Answer) => void }>();
  readonly #placed = new Map<string, PlacedView>();

  constructor(emit: (event: LiveEvent) => void) {
    this.#emit = emit;
  }

  get dialogs(): OpenDialog[] {
    return [...this.#waiting.values()].map(({ dialog }) => dialog);
  }

  get placed(): PlacedView[] {
    return [...this.#placed.values()];
  }

  async select({ signal, ...question }: Question): Promise<string | undefined> {
    return (await this.#ask({ ...question, id: newId(), kind: "select" }, signal))?.value;
  }

  pick({ signal, ...picker }: Picker): Promise<Answer | undefined> {
    return this.#ask({ ...picker, id: newId(), kind: "pick" }, signal);
  }

  async input({ signal, ...request }: TextRequest): Promise<string | undefined> {
    return (await this.#ask({ id: newId(), kind: "input", request }, signal))?.value;
  }

  show(view: View): void {
    this.#emit({ type: "view_shown", view });
  }

  place(slot: Slot, name: string, view: View | undefined): void {
    if (view === undefined) this.#placed.delete(`${slot} ${name}`);
    else this.#placed.set(`${slot} ${name}`, { slot, name, view });
    this.#emit({ type: "view_placed", slot, name, view });
  }

  setDraft(text: string): void {
    this.#emit({ type: "draft_set", text });
  }

  copy(text: string): void {
    this.#emit({ type: "copied", text });
  }

  setTitle(text: string): void {
    this.#emit({ type: "title_set", text });
  }

  answer(id: string, value: string | undefined, action?: string): boolean {
    const waiting = this.#waiting.get(id);
    if (!waiting || (value !== undefined && !isOffered(waiting.dialog, value, action))) return false;
    this.#waiting.delete(id);
    this.#emit({ type: "dialog_closed", id });
    waiting.settle(value === undefined ? undefined : { value, ...(action && { action }) });
    return true;
  }

  /** Drops what belonged to a session that is closing. */
  clear(): void {
    for (const id of this.#waiting.keys()) this.answer(id, undefined);
    for (const { slot, name } of this.#placed.values()) this.place(slot, name, undefined);
  }

  async #ask(dialog: OpenDialog, signal: AbortSignal | undefined): Promise<Answer | undefined> {
    if (signal?.aborted) return undefined;
    const answered = new Promise<Answer | undefined>((settle) => this.#waiting.set(dialog.id, { dialog, settle }));
    const listening = signal && addAbortListener(signal, () => this.answer(dialog.id, undefined));
    this.#emit({ type: "dialog_opened", dialog });
    return answered.finally(() => listening?.[Symbol.dispose]());
  }
}
