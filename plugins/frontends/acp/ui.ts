import type { PermissionOption } from "@agentclientprotocol/sdk";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { valueAt } from "tenon/plugin-api/kit/records";
import { viewText } from "tenon/plugin-api/kit/view-text";
import { YES_OR_NO, type Picker, type Question, type Slot, type TextRequest, type Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { ignore, type CallReport, type Editor, type Form, type Shown } from "./editor.ts";
import { escaped, markdownOf } from "./markdown.ts";
import type { Outbox } from "./outbox.ts";
import { changesIn } from "./tool-calls.ts";

const STATUSES = { todo: "pending", doing: "in_progress", done: "completed", failed: "pending" } as const;

export interface Asker {
  readonly cwd: string;
  /** Whether the editor shows this tool call. It does not show a subagent's. */
  shows(callId: string): boolean;
  /** Runs a dialog, which ends with the turn at the latest. */
  waitFor<T>(dialog: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Whether the editor learns of this failure in another way. */
  isReported(text: string): boolean;
  statusChanged(): void;
}

function optionsOf({ options, approval }: Question): PermissionOption[] {
  const canRefuse = approval !== undefined || options === YES_OR_NO;
  const all = options.map((name, index): PermissionOption => {
    const allowing = approval && index > 0 ? "allow_always" : "allow_once";
    return {
      optionId: String(index),
      name,
      kind: canRefuse && index === options.length - 1 ? "reject_once" : allowing,
    };
  });
  return canRefuse ? all : [...all, { optionId: "dismiss", name: "Dismiss", kind: "reject_once" }];
}

/** The editor as the user. A question that it fails to answer counts as dismissed. */
export class EditorUi implements Ui {
  readonly #editor: Editor;
  readonly #outbox: Outbox;
  readonly #asker: Asker;
  #hasPlan = false;

  constructor(editor: Editor, outbox: Outbox, asker: Asker) {
    this.#editor = editor;
    this.#outbox = outbox;
    this.#asker = asker;
  }

  async select(question: Question): Promise<string | undefined> {
    const { title, view, detail, options, approval, signal } = question;
    // An editor may be set to approve all that asks for permission, so other questions go there only if they must.
    if (!approval && this.#editor.fill) {
      const message = [title, view && viewText(view), detail].filter(Boolean).join("\n\n");
      const answer = await this.#fill(message, { enum: [...options] }, signal);
      return options.find((option) => option === answer);
    }
    const changes = typeof view === "object" && view.type === "diff" ? changesIn(view.text, this.#asker.cwd) : [];
    const words = [changes.length === 0 && view, detail].flatMap((part) => (part ? [markdownOf(part)] : []));
    const description = words.join("\n\n");
    const callId = approval?.callId ?? "";
    const isRealCall = this.#asker.shows(callId);
    const call: CallReport = isRealCall
      ? { toolCallId: callId, content: changes }
      : { toolCallId: `question_${randomHex(16)}`, title, kind: "other", status: "pending", content: changes };
    const choosing = { title, description, call, isRealCall, options: optionsOf(question) };
    const chosen = await this.#ask((stop) => this.#editor.choose(choosing, stop), signal);
    const answer = options.find((_, index) => String(index) === chosen);
    if (!isRealCall && this.#outbox.isOpen) {
      const content: Shown[] = [{ type: "content", content: { type: "text", text: escaped(answer ?? "Dismissed") } }];
      this.#outbox.add({ sessionUpdate: "tool_call_update", ...call, status: "completed", content });
    }
    return answer;
  }

  async pick({ title, choices, signal }: Picker): ReturnType<Ui["pick"]> {
    const options = choices.map(({ label, detail }, index) => `${index + 1}. ${label}${detail ? ` (${detail})` : ""}`);
    const choice = choices[options.indexOf((await this.select({ title, options, signal })) ?? "")];
    return choice && { value: choice.value };
  }

  async input({ title, initial, kind, signal }: TextRequest): Promise<string | undefined> {
    if (kind !== "secret" && this.#editor.fill) return this.#fill(title, initial ? { default: initial } : {}, signal);
    // The protocol forbids asking for a secret in a form.
    const advice = kind === "secret" ? "Enter secrets in a terminal." : "Answer in your next message.";
    this.#outbox.say(`${markdownOf(title)}\n\nThe editor cannot ask this. ${advice}`);
    return undefined;
  }

  show(view: View): void {
    if (typeof view === "object" && view.type === "text" && this.#asker.isReported(view.text)) return;
    this.#outbox.say(markdownOf(view));
  }

  place(slot: Slot, name: string, view: View | undefined): void {
    if (slot === "status") this.#asker.statusChanged();
    if (name !== "todo") return;
    const items = typeof view === "object" && view.type === "list" ? view.items : [];
    if (items.length === 0 && !this.#hasPlan) return;
    this.#hasPlan = items.length > 0;
    const entries = items.map(({ text, mark = "todo" }) => ({
      content: text,
      priority: "medium" as const,
      status: STATUSES[mark],
    }));
    this.#outbox.add({ sessionUpdate: "plan", entries });
  }

  /** The protocol has neither a draft nor a clipboard. */
  setDraft(text: string): void {
    if (text) this.show({ type: "code", text });
  }

  copy(text: string): void {
    this.setDraft(text);
  }

  setTitle(): void {}

  async #fill(
    message: string,
    field: Omit<Form["requestedSchema"]["properties"]["answer"], "type">,
    signal: AbortSignal | undefined,
  ): Promise<string | undefined> {
    const properties = { answer: { type: "string" as const, ...field } };
    const form: Form = { message, requestedSchema: { type: "object", properties, required: ["answer"] } };
    const response = await this.#ask(async (stop) => this.#editor.fill?.(form, stop), signal);
    const answer = valueAt(response, ["action"]) === "accept" && valueAt(response, ["content", "answer"]);
    return typeof answer === "string" ? answer : undefined;
  }

  async #ask<T>(request: (stop: AbortSignal) => Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
    if (!this.#outbox.isOpen) return undefined;
    return this.#asker.waitFor(async (ended) => {
      const stop = signal ? AbortSignal.any([signal, ended]) : ended;
      if (stop.aborted) return undefined;
      this.#outbox.flush();
      return unlessAbandoned(request(stop), stop, 0).catch(ignore);
    });
  }
}
