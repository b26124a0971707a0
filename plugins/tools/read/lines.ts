import { isUtf8 } from "node:buffer";
import { setImmediate as breathe } from "node:timers/promises";
import { MAX_BYTES } from "tenon/plugin-api/kit/excerpt";
import { decodeText } from "tenon/plugin-api/kit/text";

export type ReadBytes = (start: number, length: number) => Promise<Buffer>;

const LF = 0x0a;
const SCAN_BYTES = 1024 * 1024;
const MAX_SCRIPT_MB = 16;
const LONG_LINE_SAMPLE = 8 * 1024;

/** The byte at which line `line` starts, found without holding the file in memory. */
export async function findLine(read: ReadBytes, line: number, signal: AbortSignal): Promise<number> {
  let current = 1;
  for (let start = 0, lineStart = 0; ; start += SCAN_BYTES) {
    const chunk = await read(start, SCAN_BYTES);
    for (let at = chunk.indexOf(LF); at >= 0 && current < line; at = chunk.indexOf(LF, at + 1)) {
      current++;
      lineStart = start + at + 1;
    }
    const hasText = lineStart < start + chunk.length;
    if (current === line && hasText) return lineStart;
    if (chunk.length < SCAN_BYTES) {
      throw new Error(`Line ${line} is past the end: the file has ${hasText ? current : current - 1} lines.`);
    }
    await breathe(undefined, { signal });
  }
}

/** Up to `limit` lines from the byte `start`, with nothing cut and no note, since a script would take one for data. */
export async function wholeLines(read: ReadBytes, start: number, size: number, limit: number): Promise<string> {
  const max = MAX_SCRIPT_MB * 1024 * 1024;
  const bytes = await read(start, Math.min(size - start, max) + 1);
  let end = 0;
  for (let count = 0; count < limit && end < bytes.length; count++) end = bytes.indexOf(LF, end) + 1 || bytes.length;
  if (end > max) throw new Error(`That is over ${MAX_SCRIPT_MB} MB. Read it in parts, with offset and limit.`);
  return decodeText(bytes.subarray(0, end));
}

/** Whole lines from `window`, which starts at line `first` and is longer than MAX_BYTES if the file is. */
export function showLines(window: Buffer, first: number, limit: number): string {
  let [end, count] = [0, 0];
  while (count < limit && end < window.length) {
    const next = window.indexOf(LF, end) + 1 || window.length;
    if (next > MAX_BYTES) break;
    end = next;
    count++;
  }
  if (count === 0) {
    const how = `See more of it with bash: sed -n '${first}p' FILE | cut -b ${LONG_LINE_SAMPLE + 1}-40000`;
    const note = `[Line ${first} is over 50 KB, and only its start is shown. ${how}. For later lines use offset=${first + 1}.]`;
    return `${decodeText(window.subarray(0, LONG_LINE_SAMPLE))}\n${note}`;
  }
  const bytes = window.subarray(0, end);
  const notes = [
    end < window.length && `[Lines ${first}-${first + count - 1} are shown. Continue with offset=${first + count}.]`,
    !isUtf8(bytes) && "[The file is not UTF-8. Bytes that could not be decoded are shown as \ufffd.]",
  ];
  return [decodeText(bytes), ...notes.filter(Boolean)].join("\n");
}
