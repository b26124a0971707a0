// Reads the files that users write.
import { isUtf8 } from "node:buffer";
import { closeSync, lstatSync, openSync, readdirSync, readFileSync, readSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, explain, messageOf, UsageError } from "../errors.ts";
import { MAX_FILE_BYTES, requireSize } from "./limits.ts";
import { requireText } from "./text.ts";

/** What comes along with text that is pasted from a chat or a web page. */
export const CODE_FENCE = "this is a Markdown code fence. Remove it, and the one that closes it";
export const ODD_SPACE = "there is a no-break or wide space here. Use a plain one";

export interface Reading {
  readonly maxBytes?: number;
  /** A flag may name a pipe, such as `<(command)`. One that tenon came upon could keep it waiting for ever. */
  readonly mayBePipe?: boolean;
  /** For prose, where a byte that is not UTF-8 is worth a warning. In data it is an error. */
  readonly warn?: (message: string) => void;
}

/** The text, without a byte order mark and with LF line ends. Throws only a `UsageError`, which names the file. */
export function readUserFile(path: string, reading: Reading = {}): string {
  try {
    const bytes = bytesOf(path, reading);
    const text = requireText(bytes, path).replaceAll("\r", "\n");
    if (isUtf8(bytes)) return text;
    const problem = `${placeIn(path, text, text.indexOf("\ufffd"))}: this is not UTF-8.`;
    const remedy = "Save the file as UTF-8.";
    if (!reading.warn) throw new UsageError(problem, { code: "not_text", remedy });
    reading.warn(`${problem} ${remedy}`);
    return text;
  } catch (cause) {
    throw cause instanceof UsageError ? cause : unreadable(path, cause);
  }
}

/** An error's message and remedy, for a sentence that has named the file already. */
export const reasonOf = (error: unknown, path: string): string =>
  explain(error).replace("\n", " ").replace(`Cannot read ${path}: `, "").replace(`${path} is`, "it is");

/** Empty if nothing is there. A broken link is an error, so that no settings are dropped without a word. */
export const readOptionalFile = (path: string): string => (isPresent(path) ? readUserFile(path) : "");

/** The path of `name` in `directory`, in whatever case the user has saved it. A broken link counts. */
export function findFile(directory: string, name: string): string | undefined {
  const names = namesIn(directory).filter((entry) => entry.toLowerCase() === name.toLowerCase());
  return names[0] && join(directory, names.includes(name) ? name : names[0]);
}

/** None if it cannot be listed. */
export function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

/** `file:line:column`. */
export function placeIn(file: string, text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** A broken link counts. */
export function isPresent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

function bytesOf(path: string, { maxBytes = MAX_FILE_BYTES, mayBePipe }: Reading): Buffer {
  const stats = statSync(path);
  if (stats.isDirectory()) throw new Error("it is a directory");
  requireSize(stats.size, maxBytes, path);
  if (stats.isFile()) return readFileSync(path);
  if (!mayBePipe && realpathSync(path) !== "/dev/null") throw new Error("it is a pipe or a device");
  const [bytes, fd] = [Buffer.allocUnsafe(maxBytes + 1), openSync(path, "r")];
  try {
    let length = 0;
    for (let count = 1; count > 0 && length <= maxBytes; length += count)
      count = readSync(fd, bytes, length, bytes.length - length, null);
    requireSize(length, maxBytes, path);
    return bytes.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}

function unreadable(path: string, cause: unknown): UsageError {
  const isMissing = codeOf(cause) === "ENOENT";
  if (isMissing && !isPresent(path))
    return new UsageError(`There is no file ${path}.`, { code: "file_not_found", remedy: "Correct the path." });
  return new UsageError(`Cannot read ${path}: ${isMissing ? "it is a link to nothing" : messageOf(cause)}.`, {
    code: "malformed_file",
    remedy: "Check that it is a file that you may read.",
    cause,
  });
}
