// Turns the log's live entries into the messages that the transcript is made of.
import type { InputBlock, Message } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { asUser, type Transcript } from "./transcript.ts";

export const changesPast = ({ type }: Entry): boolean => type === "compaction" || type === "context_edit";

export function messageIn(entry: Entry): Message | undefined {
  if (entry.type === "message") return entry.message;
  if (entry.type !== "branch_summary") return undefined;
  return asUser(
    `<branch-summary>\nAnother branch was tried from here.\n\n${entry.summary}\n</branch-summary>`,
    entry.timestamp,
  );
}

function trimmed(message: Message, limit: number): Message {
  if (message.role !== "toolResult") return message;
  const content = message.content.map((block): InputBlock => {
    if (block.type === "image") return { type: "text", text: "[An image was dropped to save room.]" };
    if (block.text.length <= limit) return block;
    const [start, end] = [block.text.slice(0, limit / 2), block.text.slice(-limit / 2)];
    const note = `[${block.text.length - limit} characters were dropped to save room.]`;
    return { type: "text", text: `${start}\n${note}\n${end}`.toWellFormed() };
  });
  return { ...message, content };
}

function edited(message: Message, content: readonly InputBlock[] | null): Message | undefined {
  if (content === null) return undefined;
  if (message.role === "assistant") return { ...message, content: content.filter((block) => block.type === "text") };
  return message.role === "toolResult"
    ? { ...message, content }
    : { role: "user", content, timestamp: message.timestamp };
}

export function loadContext(transcript: Transcript, entries: readonly Entry[]): void {
  const changes = entries.filter(changesPast);
  const compaction = changes.findLast((entry) => entry.type === "compaction");
  const edits = new Map(
    changes.flatMap((edit) => (edit.type === "context_edit" ? [[edit.targetId, edit] as const] : [])),
  );
  transcript.clear();
  if (compaction) {
    const text = `<summary>\nThe earlier part of this conversation was replaced by this summary.\n\n${compaction.summary}\n</summary>`;
    transcript.add(asUser(text, compaction.timestamp));
  }
  let trimTo = compaction?.trimTo;
  for (const entry of entries) {
    if (entry === compaction) trimTo = undefined;
    if (changesPast(entry)) transcript.breakPrefix();
    const [logged, edit] = [messageIn(entry), edits.get(entry.id)];
    const message = logged && edit ? edited(logged, edit.replacement) : logged;
    if (message) transcript.add(trimTo === undefined ? message : trimmed(message, trimTo));
  }
}
