import { addAbortSignal, type Readable } from "node:stream";
import { UsageError } from "tenon/plugin-api";
import { textBlocks } from "tenon/plugin-api/kit/attachments";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import { MB, requireShallow, requireSize } from "tenon/plugin-api/kit/limits";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import type { InputBlock } from "tenon/plugin-api/messages";

const MAX_STREAM_BYTES = 128 * MB;

/** The user's words in a record, a message or a block. Records of other kinds have none. */
function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (!isRecord(value) || (value["role"] ?? "user") !== "user") return [];
  const type = value["type"] ?? value["role"];
  if (type === "prompt") return textsIn(value["prompt"]);
  if (type === "input_text" || type === "text") return textsIn(value["text"]);
  return type === "message" || type === "user" ? textsIn(value["content"] ?? value["message"]) : [];
}

/** All the lines make one prompt. */
export async function readStreamJson(stdin: Readable, signal: AbortSignal): Promise<InputBlock[]> {
  const texts: string[][] = [];
  let [number, length] = [0, 0];
  for await (const line of linesOf(addAbortSignal(signal, stdin))) {
    number++;
    const record = line.trim() === "" ? null : tryParseJson(line);
    if (record === undefined) {
      const remedy = "With --input-format stream-json, each line is one JSON value.";
      throw new UsageError(`Line ${number} of stdin is not JSON.`, { code: "bad_input", remedy });
    }
    requireShallow(record, `Line ${number} of stdin`);
    requireSize((length += line.length), MAX_STREAM_BYTES, "stdin");
    texts.push(textsIn(record));
  }
  const blocks = textBlocks(texts.flat().join("\n\n"));
  if (blocks.length > 0) return blocks;
  const remedy = 'Send a line such as {"type":"prompt","prompt":"explain this project"}.';
  throw new UsageError("No line of stdin holds a prompt.", { code: "prompt_required", remedy });
}
