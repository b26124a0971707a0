// Turns the log's live entries into the messages that the transcript is made of.
import { asUser, messageReader } from "tenon/plugin-api/kit/live-entries";
import { shortened } from "tenon/plugin-api/kit/text";
import type { InputBlock, Message } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Transcript } from "./transcript.ts";

export const changesPast = ({ type }: Entry): boolean => type === "compaction" || type === "context_edit";

function trimmed(message: Message, limit: number): Message {
  if (message.role !== "toolResult") return message;
  const content = message.content.map((block): InputBlock => ({
    type: "text",
    text: block.type === "image" ? "[An image was dropped to save room.]" : shortened(block.text, limit),
  }));
  return { ...message, content };
}

export function loadContext(transcript: Transcript, entries: readonly Entry[]): void {
  const compaction = entries.findLast((entry) => entry.type === "compaction");
  const read = messageReader(entries);
  transcript.clear();
  if (compaction) {
    const text = `<summary>\nThe earlier part of this conversation was replaced by this summary.\n\n${compaction.summary}\n</summary>`;
    transcript.add(asUser(text, compaction.timestamp));
  }
  let trimTo = compaction?.trimTo;
  for (const entry of entries) {
    if (entry === compaction) trimTo = undefined;
    if (changesPast(entry)) transcript.breakPrefix();
    const message = read(entry);
    if (message) transcript.add(trimTo === undefined ? message : trimmed(message, trimTo));
  }
}
