import { randomHex } from "tenon/plugin-api/kit/ids";
import type { Editor, Update } from "./editor.ts";

/** One session's updates, in order, with one message for all the text of a network chunk. */
export class Outbox {
  readonly #editor: Editor;
  #queue: Update[] = [];
  /** Editors drop what they are told of a session before they have its id. */
  isOpen = false;

  constructor(editor: Editor) {
    this.#editor = editor;
  }

  add(update: Update): void {
    const last = this.#queue.at(-1);
    const both = last && joined(last, update);
    if (both) this.#queue.splice(-1, 1, both);
    else if (this.#queue.push(update) === 1) setImmediate(() => this.flush());
  }

  /** Adds Markdown of tenon's own, as a message apart from the model's. */
  say(text: string): void {
    this.add(ownMessage(text));
  }

  flush(): void {
    if (!this.isOpen) return;
    for (const update of this.#queue.splice(0)) this.#editor.send(update);
  }

  open(): void {
    this.isOpen = true;
    this.flush();
  }
}

/** The blank lines are for editors that join all messages in a row. */
export const ownMessage = (text: string) =>
  ({
    sessionUpdate: "agent_message_chunk",
    messageId: randomHex(16),
    content: { type: "text", text: `\n\n${text}\n\n` },
  }) as const;

function joined(first: Update, second: Update): Update | undefined {
  if (!("messageId" in first && "messageId" in second) || first.messageId !== second.messageId) return undefined;
  if (first.sessionUpdate === "user_message_chunk") return undefined;
  if (first.content.type !== "text" || second.content.type !== "text") return undefined;
  return { ...first, content: { type: "text", text: first.content.text + second.content.text } };
}
