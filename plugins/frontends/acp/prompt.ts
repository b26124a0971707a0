// The editor's blocks as a prompt.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Scope } from "tenon/plugin-api";
import { attachBytes, refuseIfDenied, textBlocks } from "tenon/plugin-api/kit/attachments";
import type { InputBlock } from "tenon/plugin-api/messages";
import { badParams } from "./editor.ts";

function placeOf(uri: string): { readonly name: string; readonly path?: string } {
  if (!uri.startsWith("file:///")) return { name: uri };
  const url = new URL(uri);
  const path = fileURLToPath(url);
  // A selection has its lines here.
  return { name: path + url.hash, path };
}

/** What stands for a block among the user's words. Of a link, the model reads as much as it needs. */
function wordsOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "image") return "";
  if (block.type === "resource") return `@${placeOf(block.resource.uri).name}`;
  if (block.type === "resource_link") return `@${placeOf(block.uri).name}`;
  throw badParams(`tenon takes text, images and resources, but no ${block.type}.`);
}

async function attached(block: ContentBlock, scope: Scope, signal: AbortSignal): Promise<InputBlock[]> {
  if (block.type === "image") return attachBytes(Buffer.from(block.data, "base64"), "image", scope);
  if (block.type !== "resource") return [];
  const { resource } = block;
  const { name, path } = placeOf(resource.uri);
  if (path && existsSync(path)) await refuseIfDenied(path, scope, signal);
  return attachBytes(
    "text" in resource ? Buffer.from(resource.text) : Buffer.from(resource.blob, "base64"),
    name,
    scope,
  );
}

/** Throws for a prompt that is empty or has a block of another kind. */
export function textIn(blocks: readonly ContentBlock[]): string {
  const pieces = blocks.map(wordsOf).filter(Boolean);
  const runsOn = (piece: string, next = ""): boolean => /^\S\S$/.test(piece.slice(-1) + next.slice(0, 1));
  const text = pieces.map((piece, index) => (runsOn(piece, pieces[index + 1]) ? `${piece} ` : piece)).join("");
  if (text.trim() || blocks.some(({ type }) => type === "image")) return text;
  throw badParams("The prompt is empty.");
}

export async function inputOf(
  blocks: readonly ContentBlock[],
  scope: Scope,
  signal: AbortSignal,
): Promise<InputBlock[]> {
  const text = textIn(blocks);
  const files: InputBlock[] = [];
  for (const block of blocks) files.push(...(await attached(block, scope, signal)));
  // A command has to come first.
  return text.startsWith("/") ? [...textBlocks(text), ...files] : [...files, ...textBlocks(text)];
}
