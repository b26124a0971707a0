import type { InputBlock, ModelMessage, ReplyBlock } from "../messages.ts";

const IMAGE_TOKENS = 1200;
const MESSAGE_TOKENS = 4;

/** Bytes, not characters, since a CJK character is about a token by itself. */
export const textTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

function blockTokens(block: InputBlock | ReplyBlock): number {
  if (block.type === "image") return IMAGE_TOKENS;
  if (block.type === "toolCall") return textTokens(block.name + JSON.stringify(block.arguments));
  return textTokens(block.type === "text" ? block.text : block.thinking);
}

/** A guess, for what no provider has counted yet. */
export function messageTokens({ content }: ModelMessage): number {
  let total = MESSAGE_TOKENS;
  for (const block of content) total += blockTokens(block);
  return total;
}
