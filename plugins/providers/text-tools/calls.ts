import { isTooDeep } from "tenon/plugin-api/kit/limits";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import type { ToolCall } from "tenon/plugin-api/messages";

export const OPEN_CALL = "<tool_call>";
export const CLOSE_CALL = "</tool_call>";
export const RESULT_TAG = "tool_response";

const NAME_KEYS = ["name", "tool", "tool_name"];
const ARGUMENT_KEYS = ["arguments", "args", "parameters"];

/**
 * Reads what followed an opening tag, with its closing tag if it has one. For a damaged call, `json` is
 * the text as written, tags included. That is never JSON, so the call is recorded as malformed and not run.
 */
export function readCall(written: string, isClosed: boolean): { name: string; json: string } {
  const call = isClosed ? tryParseJson(written.slice(0, -CLOSE_CALL.length)) : undefined;
  if (isRecord(call)) {
    const name = NAME_KEYS.map((key) => call[key]).find((value) => typeof value === "string");
    const given = ARGUMENT_KEYS.map((key) => call[key]).find((value) => value !== undefined);
    const input = typeof given === "string" ? tryParseJson(given) : given;
    if (name && isRecord(input) && !isTooDeep(input)) return { name, json: JSON.stringify(input) };
    if (name && Object.keys(call).length === 1) return { name, json: "{}" };
  }
  const name = /"(?:name|tool|tool_name)"\s*:\s*"([\w-]{1,64})"/.exec(written)?.[1] ?? "unknown";
  return { name, json: OPEN_CALL + written };
}

/** A damaged call is shown as the model wrote it, so that it can see its mistake. */
export function writeCall({ name, arguments: input, malformed }: ToolCall): string {
  if (malformed?.raw.startsWith(OPEN_CALL)) return malformed.raw.toWellFormed();
  return OPEN_CALL + JSON.stringify({ name, arguments: input }) + CLOSE_CALL;
}
