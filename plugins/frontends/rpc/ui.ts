import { addAbortListener } from "node:events";
import { viewText } from "tenon/plugin-api/kit/view-text";
import type { RpcDialog, RpcUiNotice } from "tenon/plugin-api/rpc";
import { YES_OR_NO, type Picker, type Question, type Slot, type TextRequest, type Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import type { Wire } from "./wire.ts";

type Answer = Readonly<Record<string, unknown>>;

/** The client as the user. An answer that is not one of those offered dismisses its dialog. */
export class RemoteUi implements Ui {
  readonly #wire: Wire;
  readonly #waiting = new Map<unknown, (answer: Answer) => void>();
  #count = 0;
  #isGone = false;

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  async select({ title, view, detail, options, signal }: Question): Promise<string | undefined> {
    const message = [view && viewText(view), detail].filter(Boolean).join("\n");
    if (options === YES_OR_NO) {
      const { confirmed } = await this.#ask({ method: "confirm", title, message }, signal);
      return typeof confirmed === "boolean" ? options[confirmed ? 0 : 1] : undefined;
    }
    // Clients show only a selection's title, and nobody should approve what they cannot see.
    const { value } = await this.#ask(
      { method: "select", title: message ? `${title}\n${message}` : title, options },
      signal,
    );
    return options.find((option) => option === value);
  }

  async pick({ title, choices, signal }: Picker): ReturnType<Ui["pick"]> {
    const options = choices.map(({ label, detail }, index) => `${index + 1}. ${label}${detail ? ` (${detail})` : ""}`);
    const choice = choices[options.indexOf((await this.select({ title, options, signal })) ?? "")];
    return choice && { value: choice.value };
  }

  async input({ title, initial, placeholder, kind, signal }: TextRequest): Promise<string | undefined> {
    const dialog: RpcDialog =
      kind === "lines"
        ? { method: "editor", title, prefill: initial }
        : { method: "input", title, placeholder: placeholder ?? initial, ...(kind === "secret" && { secret: true }) };
    const { value } = await this.#ask(dialog, signal);
    return typeof value === "string" ? value : undefined;
  }

  show(view: View): void {
    const tone = typeof view === "object" && view.type === "text" ? view.tone : undefined;
    const notifyType = tone === "warning" || tone === "error" ? tone : "info";
    this.#send({ method: "notify", message: viewText(view), notifyType });
  }

  place(slot: Slot, name: string, view: View | undefined): void {
    const text = view === undefined ? undefined : viewText(view);
    const widgetPlacement = slot === "below" ? "belowEditor" : "aboveEditor";
    if (slot === "status") this.#send({ method: "setStatus", statusKey: name, statusText: text });
    else this.#send({ method: "setWidget", widgetKey: name, widgetLines: text?.split("\n"), widgetPlacement });
  }

  setDraft(text: string): void {
    this.#send({ method: "set_editor_text", text });
  }

  /** The protocol has no clipboard. */
  copy(text: string): void {
    this.show(text);
  }

  setTitle(title: string): void {
    this.#send({ method: "setTitle", title });
  }

  answer(answer: Answer): void {
    this.#waiting.get(answer["id"])?.(answer["cancelled"] ? {} : answer);
  }

  /** Dismisses the open dialogs and all later ones. */
  hangUp(): void {
    this.#isGone = true;
    for (const settle of this.#waiting.values()) settle({});
  }

  #send(request: RpcDialog | RpcUiNotice): string {
    const id = `ui-${++this.#count}`;
    this.#wire.emit({ type: "extension_ui_request", id, ...request });
    return id;
  }

  async #ask(dialog: RpcDialog, signal: AbortSignal | undefined): Promise<Answer> {
    if (this.#isGone || signal?.aborted) return {};
    const id = this.#send(dialog);
    const answered = new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    const dismiss = (): void => {
      this.#send({ method: "dismiss", dialogId: id });
      this.answer({ id });
    };
    const listening = signal && addAbortListener(signal, dismiss);
    return answered.finally(() => {
      listening?.[Symbol.dispose]();
      this.#waiting.delete(id);
    });
  }
}
