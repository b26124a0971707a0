import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../errors.ts";
import type { InputBlock, ReplyBlock } from "../messages.ts";

/** Decodes UTF-8 without its byte order mark and with LF line ends, as the model is shown all text. */
export const decodeText = (bytes: Uint8Array): string => new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");

/** Like `decodeText`, for the user's own input. A NUL byte means a binary file, or UTF-16. */
export function requireText(bytes: Uint8Array, name: string): string {
  if (!bytes.includes(0)) return decodeText(bytes);
  throw new UsageError(`${name} is not UTF-8 text.`, { code: "not_text", remedy: "If it is text, save it as UTF-8." });
}

/** The text blocks of a message, joined by line feeds. */
export function textOf(content: readonly (InputBlock | ReplyBlock)[]): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

// Control characters other than tab and line feed, and the marks that reorder text.
// oxlint-disable-next-line no-control-regex
const UNPRINTABLE = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** Makes any text safe to write to a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replaceAll("\r\n", "\n").replace(UNPRINTABLE, "\ufffd");
}

/** The start of `text` on one line. */
export function oneLine(text: string, limit: number): string {
  const line = text
    .slice(0, limit * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line;
}

/** A text without its middle, if that is needed to bring it to about `limit` characters. */
export function shortened(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.max(1, Math.floor(limit / 2) - 24);
  const note = `[${text.length - 2 * half} characters were dropped to save room.]`;
  return `${text.slice(0, half)}\n${note}\n${text.slice(-half)}`.toWellFormed();
}
