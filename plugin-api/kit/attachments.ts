// Turns files and streams that the user names into blocks of a prompt.
import { isUtf8 } from "node:buffer";
import { createReadStream, existsSync, realpathSync, statSync } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";
import { messageOf, TenonError, UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import { Images } from "../images.ts";
import type { InputBlock } from "../messages.ts";
import { Permissions } from "../permissions.ts";
import type { Scope } from "../scope.ts";
import { MB, requireSize } from "./limits.ts";
import { requireText } from "./text.ts";

const MAX_INPUT_BYTES = 64 * MB;
const INSTEAD = "Name the file in the prompt instead, and the model will read the parts that it needs.";

export const textBlocks = (text: string): InputBlock[] => (text.trim() ? [{ type: "text", text }] : []);

/** What the user typed, given the text of a message that may start with attached files. */
export const withoutAttachments = (text: string): string =>
  text.replace(/^(?:<file path=".*" \/>\n)*(?:<file path=".*">\n[^]*\n<\/file>\n(?:<file path=".*" \/>\n)*)?/, "");

export async function attachStream(
  stream: Readable,
  name: string,
  scope: Scope,
  signal: AbortSignal,
): Promise<InputBlock[]> {
  return toBlocks(await readAll(stream, name, signal), name, scope);
}

/** Content with the name of the file that it came from. */
function asFile(path: string, block: InputBlock | undefined): InputBlock[] {
  const name = JSON.stringify(path);
  if (block?.type === "image") return [...textBlocks(`<file path=${name} />`), block];
  return textBlocks(`<file path=${name}>\n${block?.text.replace(/\n$/, "") ?? ""}\n</file>`);
}

/** For a file whose content another program has sent. Rejects unless it is text or an image. */
export async function attachBytes(bytes: Buffer, name: string, scope: Scope): Promise<InputBlock[]> {
  const [block] = await toBlocks(bytes, name, scope);
  return asFile(name, block);
}

export async function attachFile(path: string, scope: Scope, signal: AbortSignal): Promise<InputBlock[]> {
  const fail = (problem: string): UsageError =>
    new UsageError(`Cannot attach ${path}: ${problem}`, {
      code: "bad_attachment",
      remedy: "After @, give the path of a text file or an image.",
    });
  if (!existsSync(path)) throw fail("there is no such file.");
  if (statSync(path).isDirectory()) throw fail("it is a directory.");
  await refuseIfDenied(path, scope, signal);
  try {
    const [block] = await attachStream(createReadStream(path), path, scope, signal);
    return asFile(path, block);
  } catch (error) {
    throw error instanceof UsageError || signal.aborted ? error : fail(messageOf(error));
  }
}

/** For a file that exists and that the user has named. */
export async function refuseIfDenied(typed: string, scope: Scope, signal: AbortSignal): Promise<void> {
  if (!scope.has(Permissions)) return;
  // A pipe, such as `<(command)`, has no real path.
  const path = statSync(typed).isFile() ? realpathSync.native(typed) : typed;
  const call = { name: "read", effects: [{ kind: "read", path, typed } as const], signal };
  const refusal = await (await scope.load(Permissions)).denial(call, scope);
  if (refusal)
    throw new TenonError(`Cannot attach ${typed}. ${refusal.reason}`, { code: "call_refused", remedy: refusal.remedy });
}

async function readAll(stream: Readable, name: string, signal: AbortSignal): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    requireSize(length, MAX_INPUT_BYTES, name, INSTEAD);
  }
  return Buffer.concat(chunks);
}

async function toBlocks(bytes: Buffer, name: string, scope: Scope): Promise<InputBlock[]> {
  const images = scope.has(Images) ? await scope.load(Images) : undefined;
  if (images?.recognises(bytes)) return [await images.attach(bytes)];
  const blocks = textBlocks(requireText(bytes, name));
  // One old file in a diff must not stop the run.
  if (!isUtf8(bytes)) scope.use(Host).warn(`${name} is not all UTF-8. The model sees \ufffd for the other bytes.`);
  return blocks;
}
