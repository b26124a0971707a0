// A block's signature is what its item needs, beside the block's text, to be sent back: as JSON for
// thinking and text, and the item's id for a call.
import type { ResponseOutputMessage, ResponseReasoningItem } from "openai/resources/responses/responses";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";

export type TextSignature = Partial<Pick<ResponseOutputMessage, "id" | "phase">>;

/** Without `encrypted_content`, the thinking is the model's own words, as open models give them. */
export type ThinkingSignature = Partial<Pick<ResponseReasoningItem, "id" | "summary" | "encrypted_content">>;

export const sign = (signature: TextSignature | ThinkingSignature): string => JSON.stringify(signature);

export function readSignature(signature = ""): TextSignature & ThinkingSignature {
  const parsed = tryParseJson(signature);
  return isRecord(parsed) ? parsed : {};
}
