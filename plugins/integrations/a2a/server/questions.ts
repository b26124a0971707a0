// A chat's dialog as a question to the caller, and the caller's message as its answer.
import type { Message } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { viewText } from "tenon/plugin-api/kit/view-text";
import type { OpenDialog } from "tenon/plugin-api/live";
import { askedIn, textIn, type Asked } from "../protocol.ts";

function optionsOf(dialog: OpenDialog): readonly string[] | undefined {
  if (dialog.kind === "input") return undefined;
  return dialog.kind === "select" ? dialog.options : dialog.choices.map(({ value }) => value);
}

const offer = (options: readonly string[]): string =>
  `Answer with one of: ${options.map((option) => JSON.stringify(option)).join(", ")}`;

export function questionOf(dialog: OpenDialog): { readonly text: string; readonly asked: Asked } {
  const options = optionsOf(dialog);
  const { view, detail, approval } = dialog.kind === "select" ? dialog : {};
  const { title } = dialog.kind === "input" ? dialog.request : dialog;
  return {
    text: [title, view && viewText(view), detail, options && offer(options)].filter(Boolean).join("\n"),
    asked: { questionId: dialog.id, ...(options && { options }), isApproval: approval !== undefined },
  };
}

/** Throws, so that the question stays open, unless the message gives one of its options. */
export function answerIn(message: Message, dialog: OpenDialog): string {
  if ((askedIn(message)?.questionId ?? dialog.id) !== dialog.id)
    throw new RequestMalformedError("That question is closed, and the task has asked another.");
  const [text, options] = [textIn(message.parts), optionsOf(dialog)];
  if (!options || options.includes(text)) return text;
  const chosen = options.find((option) => option.toLowerCase() === text.toLowerCase());
  if (chosen === undefined) throw new RequestMalformedError(offer(options));
  return chosen;
}
