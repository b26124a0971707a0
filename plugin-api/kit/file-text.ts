import { formatPatch, structuredPatch } from "diff";
import { countLines } from "./excerpt.ts";

const MAX_DIFF_CHARACTERS = 200_000;
/** From the first change to the last, both texts together. */
const MAX_COMPARED_CHARACTERS = 2_000_000;
const CONTEXT_LINES = 3;

export const BOM = "\ufeff";

/** The line ending that most lines of a text have. */
export function lineEndingOf(text: string): "\n" | "\r\n" {
  if (!text.includes("\r\n")) return "\n";
  let lead = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lead += text[at - 1] === "\r" ? 1 : -1;
  return lead > 0 ? "\r\n" : "\n";
}

/** UTF-8 cannot hold half of a surrogate pair, and would put U+FFFD in its place. */
export function encodeText(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  throw new Error("Nothing was written: the result would hold half of a surrogate pair. Send whole characters.");
}

/** A unified diff for frontends to show, or nothing where it would be too slow or too long. */
export function diffOf(name: string, before: string, after: string): string | undefined {
  const { start, tail } = changedLines(before, after);
  const [from, to] = [before.slice(start, before.length - tail), after.slice(start, after.length - tail)];
  if (from.length + to.length > MAX_COMPARED_CHARACTERS) return undefined;
  const patch = structuredPatch(name, name, from, to, undefined, undefined, {
    context: CONTEXT_LINES,
    maxEditLength: 1000,
  });
  if (!patch) return undefined;
  const skipped = countLines(before.slice(0, start));
  const hunks = patch.hunks.map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + skipped,
    newStart: hunk.newStart + skipped,
  }));
  const text = formatPatch({ ...patch, hunks });
  return text.length <= MAX_DIFF_CHARACTERS ? text.slice(text.indexOf("--- ")) : undefined;
}

/** How many characters at the start and at the end are whole lines that a diff would not show. */
function changedLines(before: string, after: string): { start: number; tail: number } {
  const shorter = Math.min(before.length, after.length);
  let start = sharedLength(shorter, (from, to) => before.slice(from, to) === after.slice(from, to));
  const fromEnd = (text: string, from: number, to: number): string => text.slice(text.length - to, text.length - from);
  let end =
    before.length - sharedLength(shorter - start, (from, to) => fromEnd(before, from, to) === fromEnd(after, from, to));
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    start = start > 1 ? before.lastIndexOf("\n", start - 2) + 1 : 0;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  return { start, tail: before.length - end };
}

/** Comparing blocks is many times faster than comparing characters. */
function sharedLength(limit: number, isSame: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [4096, 1]) while (length + step <= limit && isSame(length, length + step)) length += step;
  return length;
}
