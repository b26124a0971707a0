// A session's dialogs, as messages that one sender answers by token.
import { randomBytes } from "node:crypto";
import ms from "ms";
import { shortened } from "tenon/plugin-api/kit/text";
import { viewText } from "tenon/plugin-api/kit/view-text";
import type { LiveChat, OpenDialog } from "tenon/plugin-api/live";
import { ALLOW_ONCE, LASTING_NOTE } from "tenon/plugin-api/permissions";
import { YES_OR_NO } from "tenon/plugin-api/ui";

const ANSWER = /^\/?(approve|deny|answer)\s+([\da-f]{6})(?:\s+([^]+))?$/i;
const MAX_DIFF = 3000;

interface Wording {
  readonly text: string;
  /** The value that `approve` gives. */
  readonly approval?: string | undefined;
  /** The values that `answer` takes by number. Without them, it takes any text. */
  readonly values?: readonly string[];
}

interface Asked extends Wording {
  readonly live: LiveChat;
  readonly dialogId: string;
  readonly sender: string;
  readonly timer: NodeJS.Timeout;
}

const numbered = (labels: readonly string[]): string[] => labels.map((label, index) => `${index + 1}. ${label}`);

/** An approval offers no lasting answer: rules are made where the owner sits. */
function wordingOf(dialog: OpenDialog): Wording {
  if (dialog.kind === "input") return { text: dialog.request.title };
  if (dialog.kind === "pick") {
    const text = [dialog.title, ...numbered(dialog.choices.map(({ label }) => label))].join("\n");
    return { text, values: dialog.choices.map(({ value }) => value) };
  }
  const { title, view = "", detail = "", options } = dialog;
  const approval = options.includes(ALLOW_ONCE) ? ALLOW_ONCE : options.join() === YES_OR_NO.join() ? "Yes" : undefined;
  // A command is shown whole, however long: its middle runs too.
  const preview = typeof view !== "string" && view.type === "diff" ? shortened(view.text, MAX_DIFF) : view;
  const lines = detail.split("\n");
  if (lines.at(-1)?.startsWith(LASTING_NOTE) && options.length > 2) lines.pop();
  const children = [preview, ...lines, ...(approval ? [] : numbered(options))];
  return { text: viewText({ type: "group", title, children }), approval, values: approval ? [] : options };
}

function howToAnswer({ approval, values }: Wording, token: string): string {
  const accept = approval ? `approve ${token}` : `answer ${token} <${values ? "number" : "text"}>`;
  return `Reply "${accept}" or "deny ${token}"`;
}

/** One conversation's open questions. */
export class Questions {
  readonly #open = new Map<string, Asked>();
  readonly #say: (text: string) => void;

  constructor(say: (text: string) => void) {
    this.#say = say;
  }

  ask(live: LiveChat, dialog: OpenDialog, sender: string, seconds: number): void {
    if (dialog.kind === "input" && dialog.request.kind === "secret") {
      live.answer(dialog.id, undefined);
      return this.#say("A secret was asked for, and a chat is no place for one. The question was refused.");
    }
    const [token, wording] = [randomBytes(3).toString("hex"), wordingOf(dialog)];
    const timer = setTimeout(() => {
      this.#say(`Nobody answered ${token} in time, so it was refused.`);
      live.answer(dialog.id, undefined);
    }, seconds * 1000);
    this.#open.set(token, { ...wording, live, dialogId: dialog.id, sender, timer });
    this.#say(`${wording.text}\n\n${howToAnswer(wording, token)} within ${ms(seconds * 1000, { long: true })}.`);
  }

  closed(dialogId: string): void {
    for (const [token, asked] of this.#open) {
      if (asked.dialogId !== dialogId) continue;
      clearTimeout(asked.timer);
      this.#open.delete(token);
    }
  }

  refuseAll(): void {
    for (const { live, dialogId } of this.#open.values()) {
      live.answer(dialogId, undefined);
      this.closed(dialogId);
    }
  }

  /** False if the text is no answer, and so is for the model. */
  take(text: string, sender: string): boolean {
    const [, verb, token = "", rest] = ANSWER.exec(text) ?? [];
    if (verb === undefined) return false;
    const problem = this.#answer(verb.toLowerCase(), token.toLowerCase(), rest, sender);
    if (problem) this.#say(problem);
    return true;
  }

  #answer(verb: string, token: string, rest: string | undefined, sender: string): string | undefined {
    const asked = this.#open.get(token);
    if (asked?.sender !== sender) return `No question ${token} waits for you.`;
    const given = asked.values ? asked.values[Number(rest) - 1] : rest;
    // "approve 1a2b3c but only if…" is no plain yes.
    const value = verb === "answer" ? given : verb === "approve" && !rest ? asked.approval : undefined;
    if (value === undefined && verb !== "deny") return `${howToAnswer(asked, token)}.`;
    asked.live.answer(asked.dialogId, value);
    return undefined;
  }
}
