// Turns a server's content into what the model is shown.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Images } from "tenon/plugin-api/images";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { isRecord } from "tenon/plugin-api/kit/records";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { textOf } from "tenon/plugin-api/kit/text";
import type { InputBlock } from "tenon/plugin-api/messages";
import type { ToolOutput } from "tenon/plugin-api/tools";

const MAX_TEXT_BYTES = 20 * 1024;
const MAX_IMAGES = 10;

export const textBlock = (text: string): InputBlock => ({ type: "text", text });

function saved(content: string | Buffer, extension: string, scope: Scope): string {
  const file = join(scope.use(Session).log.outputDir, `${randomHex(16)}.${extension}`);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, content, { mode: 0o600 });
  return file;
}

async function binaryBlock(base64: string, mimeType: unknown, scope: Scope): Promise<InputBlock> {
  const bytes = Buffer.from(base64, "base64");
  const type = typeof mimeType === "string" ? mimeType : "binary data";
  if (type.startsWith("text/")) return textBlock(bytes.toString());
  const images = scope.has(Images) ? await scope.load(Images) : undefined;
  if (images?.recognises(bytes))
    return images.attach(bytes).catch((error: unknown) => textBlock(`[A damaged image: ${messageOf(error)}]`));
  const file = saved(bytes, /\/([a-z\d]{1,8})$/.exec(type)?.[1] ?? "bin", scope);
  return textBlock(`[${bytes.length} bytes of ${type} were saved to ${file}]`);
}

/** Takes a content block or a resource's contents. What it does not know is shown as JSON. */
export async function blockOf(block: unknown, scope: Scope): Promise<InputBlock> {
  const part = isRecord(block) && isRecord(block["resource"]) ? block["resource"] : block;
  const { text, data, blob, mimeType, uri } = isRecord(part) ? part : {};
  if (typeof text === "string")
    return textBlock(part !== block && typeof uri === "string" ? `[${uri}]\n${text}` : text);
  const base64 = data ?? blob;
  return typeof base64 === "string" ? binaryBlock(base64, mimeType, scope) : textBlock(JSON.stringify(block));
}

function capped(text: string, scope: Scope): string {
  if (Buffer.byteLength(text) <= MAX_TEXT_BYTES) return text;
  // Secrets go first, since the cut could split one.
  const bytes = Buffer.from(redacted(scope, text));
  const [half, file] = [MAX_TEXT_BYTES / 2, saved(bytes, "log", scope)];
  const note = `[Output cut here. Read or search ${file} for the rest.]`;
  return `${bytes.toString("utf8", 0, half)}\n${note}\n${bytes.toString("utf8", Math.max(half, bytes.length - half))}`;
}

export function outputOf(blocks: readonly InputBlock[], value: unknown, scope: Scope): ToolOutput {
  const images = blocks.filter((block) => block.type === "image");
  const note =
    images.length > MAX_IMAGES ? [textBlock(`[Only ${MAX_IMAGES} of ${images.length} images are shown.]`)] : [];
  return { text: capped(textOf([...blocks, ...note]), scope), images: images.slice(0, MAX_IMAGES), value };
}
