import type { InputBlock, Message, ModelMessage, UserMessage } from "../messages.ts";
import type { Entry } from "../sessions.ts";

/** Cuts a path from the root, or an earlier result and what followed it, down to `SessionLog.entries`. */
export function liveEntries(path: readonly Entry[]): Entry[] {
  const compaction = path.findLast((entry) => entry.type === "compaction");
  if (!compaction) return [...path];
  const kept = path.findIndex((entry) => entry.id === compaction.firstKeptEntryId || entry === compaction);
  const carried = new Set(compaction.carried);
  return path.filter((entry, index) => index >= kept || carried.has(entry.id));
}

const isLasting = (message: Message): boolean =>
  message.role === "system" || (message.role === "custom" && message.details?.["lasting"] === true);

/** The ids of the entries that stay in force when these leave the context. */
export function carriedOver(dropped: readonly Entry[]): string[] {
  const latest = new Map<string, string>();
  for (const entry of dropped) {
    if (entry.type === "model_change" || entry.type === "thinking_level_change") latest.set(entry.type, entry.id);
    else if (entry.type === "custom" && entry.lasting) latest.set(`custom ${entry.customType}`, entry.id);
    else if (entry.type === "message" && isLasting(entry.message)) latest.set(entry.id, entry.id);
  }
  return [...latest.values()];
}

/** The entries from the root down to `headId`, out of a whole tree. */
export function pathTo(tree: readonly Entry[], headId: string | null): Entry[] {
  const byId = new Map(tree.map((entry) => [entry.id, entry]));
  const path: Entry[] = [];
  for (let entry = byId.get(headId ?? ""); entry; entry = byId.get(entry.parentId ?? "")) path.push(entry);
  return path.toReversed();
}

export const asUser = (text: string, timestamp: number): UserMessage => ({
  role: "user",
  content: [{ type: "text", text }],
  timestamp,
});

/** What an entry adds to the conversation. */
export function messageIn(entry: Entry): Message | undefined {
  if (entry.type === "message") return entry.message;
  if (entry.type !== "branch_summary") return undefined;
  const text = `<branch-summary>\nAnother branch was tried from here.\n\n${entry.summary}\n</branch-summary>`;
  return asUser(text, entry.timestamp);
}

function edited(message: Message, content: readonly InputBlock[] | null): Message | undefined {
  if (content === null) return undefined;
  if (message.role === "assistant") return { ...message, content: content.filter((block) => block.type === "text") };
  return message.role === "toolResult"
    ? { ...message, content }
    : { role: "user", content, timestamp: message.timestamp };
}

/** Like `messageIn`, after the context edits among `entries`. */
export function messageReader(entries: readonly Entry[]): (entry: Entry) => Message | undefined {
  const edits = new Map(entries.filter((entry) => entry.type === "context_edit").map((edit) => [edit.targetId, edit]));
  return (entry) => {
    const [logged, edit] = [messageIn(entry), edits.get(entry.id)];
    return logged && edit ? edited(logged, edit.replacement) : logged;
  };
}

export interface Shown {
  readonly entry: Entry;
  readonly message: ModelMessage;
}

/** The messages that the model is shown, each with its entry. */
export function shownMessages(entries: readonly Entry[]): Shown[] {
  const read = messageReader(entries);
  return entries.flatMap((entry) => {
    const message = read(entry);
    if (!message || message.role === "system") return [];
    if (message.role === "assistant" && message.stopReason === "error") return [];
    return [{ entry, message: message.role === "custom" ? asUser(message.content, message.timestamp) : message }];
  });
}
