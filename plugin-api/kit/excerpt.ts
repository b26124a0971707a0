import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";

/** How much of one tool's output the model is given. */
export const MAX_BYTES = 50 * 1024;
export const MAX_LINES = 2000;

// Failures are usually reported last, so the end gets the larger share.
const HEAD = { bytes: 8 * 1024, lines: 400 };
const TAIL = { bytes: 24 * 1024, lines: 1200 };

export const cutNote = (file: string): string => `[Output cut here. Read or search ${file} for the rest.]`;

export function countLines(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

function readText(fd: number, start: number, length: number): string {
  const buffer = Buffer.allocUnsafe(length);
  const text = buffer.toString("utf8", 0, readSync(fd, buffer, 0, length, start));
  return text.includes("\u001b") ? stripVTControlCharacters(text) : text;
}

/** A file of output, whole up to `limit` bytes, or else as much of its two ends. */
export function endsOf(file: string, limit: number): { readonly text: string; readonly isCut: boolean } {
  if (!existsSync(file)) return { text: "", isCut: false };
  const fd = openSync(file, "r");
  try {
    const { size } = fstatSync(fd);
    if (size <= limit) return { text: readText(fd, 0, size), isCut: false };
    const half = Math.floor(limit / 2);
    return { text: [readText(fd, 0, half), cutNote(file), readText(fd, size - half, half)].join("\n"), isCut: true };
  } finally {
    closeSync(fd);
  }
}

/** A file of output, whole if it fits the limits, or else its two ends and where to find the rest. */
export function excerptOf(file: string): string {
  if (!existsSync(file)) return "";
  const fd = openSync(file, "r");
  try {
    const { size } = fstatSync(fd);
    const start = readText(fd, 0, Math.min(size, MAX_BYTES));
    if (size <= MAX_BYTES && countLines(start) <= MAX_LINES) return start;
    const head = readText(fd, 0, HEAD.bytes).split("\n").slice(0, HEAD.lines);
    const tail = readText(fd, Math.max(0, size - TAIL.bytes), TAIL.bytes)
      .split("\n")
      .slice(-TAIL.lines);
    // The lines at the two cuts may be partial.
    if (head.length > 1) head.pop();
    if (tail.length > 2) tail.shift();
    return [...head, cutNote(file), ...tail].join("\n");
  } finally {
    closeSync(fd);
  }
}
