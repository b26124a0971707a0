// The part of a summary that is copied, not written by a model: the user's words and the files.
import { shortened } from "tenon/plugin-api/kit/text";
import type { UserMessage } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { fairShare } from "./cut.ts";

/** Stored as a compaction's details, and added to by the next one. */
export type Digest = {
  readonly requests: readonly string[];
  readonly readFiles: readonly string[];
  readonly modifiedFiles: readonly string[];
};

const SHORTEST_REQUEST = 400;

/** Details may come from another program's file or tool, and can then have any shape. */
const textsIn = (list: unknown): string[] =>
  Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];

export function digestOf(entries: readonly Entry[], earlier: Partial<Digest> = {}): Digest {
  const requests = textsIn(earlier.requests);
  const [read, modified] = [textsIn(earlier.readFiles), textsIn(earlier.modifiedFiles)];
  for (const entry of entries) {
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "user") requests.push(wordsOf(message));
    if (message.role !== "toolResult" || !message.details) continue;
    modified.push(...textsIn(message.details.written));
    read.push(...textsIn([message.details.file?.path]));
  }
  const changed = new Set(modified);
  return {
    requests: latestOfEach(requests.filter((text) => text.trim() !== "")),
    readFiles: latestOfEach(read).filter((path) => !changed.has(path)),
    modifiedFiles: latestOfEach(modified),
  };
}

const wordsOf = ({ content }: UserMessage): string =>
  content.map((block) => (block.type === "text" ? block.text : "[An image, which is no longer shown.]")).join("\n");

const latestOfEach = (items: readonly string[]): string[] => [...new Set(items.toReversed())].toReversed();

/** Fits a digest into about so many characters. */
export function fitDigest({ requests, readFiles, modifiedFiles }: Digest, characters: number): Digest {
  return {
    requests: fitRequests(requests, characters * 0.75),
    modifiedFiles: lastThatFit(modifiedFiles, characters * 0.2),
    readFiles: lastThatFit(readFiles, characters * 0.05),
  };
}

/** Long messages, which are mostly pasted material, lose their middles first. The latest has first call on the room. */
function fitRequests(requests: readonly string[], characters: number): string[] {
  const older = requests.slice(0, -1);
  const forOlder = Math.min(older.join("").length, characters / 2);
  const latest = requests.slice(-1).map((text) => shortened(text, characters - forOlder));
  const left = characters - latest.join("").length;
  const cap = Math.max(
    SHORTEST_REQUEST,
    fairShare(
      older.map(({ length }) => length),
      left,
    ),
  );
  const [first = "", ...middle] = older.map((text) => shortened(text, cap));
  return [first, ...lastThatFit(middle, left - first.length), ...latest].filter(Boolean);
}

function lastThatFit(items: readonly string[], characters: number): string[] {
  let used = 0;
  return items.slice(items.findLastIndex(({ length }) => (used += length) > characters) + 1);
}

function section(tag: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [`<${tag}>\n${lines.join("\n")}\n</${tag}>`] : [];
}

export function withDigest(notes: string, { requests, readFiles, modifiedFiles }: Digest): string {
  const quoted = requests.flatMap((text) => section("message", [text]));
  return [
    ...section("user-messages", quoted),
    notes,
    ...section("read-files", readFiles),
    ...section("modified-files", modifiedFiles),
  ].join("\n\n");
}
