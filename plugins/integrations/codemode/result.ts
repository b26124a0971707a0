// A script's outcome, as the model gets it.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "tenon/plugin-api";
import { Images } from "tenon/plugin-api/images";
import { cutNote } from "tenon/plugin-api/kit/excerpt";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { shortened } from "tenon/plugin-api/kit/text";
import type { ImageBlock } from "tenon/plugin-api/messages";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import type { Outcome } from "./run.ts";
import type { Output } from "./sandbox/protocol.ts";

const CHARACTERS_PER_TOKEN = 4;
const MAX_ERROR = 4000;
const MAX_IMAGES = 20;

function save(file: string, data: string | Buffer): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, data, { mode: 0o600 });
}

/** Adds an image to `images`, and returns the line that stands for it. A damaged one would fail every later request. */
async function attach(base64: string, images: ImageBlock[], { scope, outputFile }: ToolContext): Promise<string> {
  try {
    if (images.length >= MAX_IMAGES) throw new Error(`a script may show ${MAX_IMAGES}.`);
    const [service, bytes] = [await scope.load(Images), Buffer.from(base64, "base64")];
    if (!service.recognises(bytes)) throw new Error("it is not a PNG, JPEG, GIF or WebP.");
    const image = await service.attach(bytes);
    const file = outputFile.replace(/\.log$/, `-${images.push(image)}.${image.mimeType.replace("image/", "")}`);
    save(file, Buffer.from(image.data, "base64"));
    return `[Image ${images.length}, saved as ${file}]`;
  } catch (error) {
    return `[An image was left out: ${messageOf(error)}]`;
  }
}

async function bodyOf(outputs: readonly Output[], images: ImageBlock[], context: ToolContext): Promise<string> {
  const total = outputs.filter(({ type }) => type === "text").length;
  const [parts, logged] = [[] as string[], [] as string[]];
  let count = 0;
  for (const { type, text } of outputs) {
    if (type === "text") parts.push(total > 1 ? `==> text ${++count}/${total} <==\n${text}` : text);
    else if (type === "image") parts.push(await attach(text, images, context));
    else logged.push(text);
  }
  if (logged.length > 0) parts.push(`<console_output>\n${logged.join("\n")}\n</console_output>`);
  return parts.join("\n");
}

function within(limit: number, text: string, file: string): string {
  if (text.length <= limit) return text;
  save(file, text);
  return [text.slice(0, limit / 2), cutNote(file), text.slice(-limit / 2)].join("\n");
}

export async function resultOf(
  { outputs, error, cancelled, usage }: Outcome,
  elapsedMs: number,
  maxTokens: number,
  context: ToolContext,
): Promise<ToolOutput> {
  const images: ImageBlock[] = [];
  // Redacted before it is cut, which could split a secret.
  const body = redacted(context.scope, await bodyOf(outputs, images, context));
  const isError = error !== undefined;
  const lines = [
    `Script ${isError ? "failed" : "completed"} in ${(elapsedMs / 1000).toFixed(2)} s`,
    within(maxTokens * CHARACTERS_PER_TOKEN, body, context.outputFile),
    cancelled > 0 && `Calls cancelled because the script ended first: ${cancelled}.`,
    isError && `Script error: ${shortened(error, MAX_ERROR)}`,
  ];
  return { text: lines.filter(Boolean).join("\n"), images, isError, ...(usage && { details: { usage } }) };
}
