// What the renderers of tools have in common.
import type { ToolCall, ToolResultMessage } from "../messages.ts";
import type { Card } from "../views.ts";
import { oneLine, textOf } from "./text.ts";

type Call = Pick<ToolCall, "arguments">;

/** An argument as one line. It is empty if the model sent anything but text. */
export function argumentOf(call: Call, name: string): string {
  const value = call.arguments[name];
  return typeof value === "string" ? oneLine(value, 400) : "";
}

/** A card that shows the result's text. */
export function outputCard(summary: string, result: ToolResultMessage | undefined): Card {
  const tone = result?.isError && result.details?.["exitCode"] === undefined ? "error" : "muted";
  return { summary, body: result && { type: "text", tone, text: textOf(result.content) } };
}

export function searchCard(call: Call, result?: ToolResultMessage): Card {
  const places = [argumentOf(call, "path"), argumentOf(call, "glob")].filter(Boolean).join(" ");
  return outputCard(`${argumentOf(call, "pattern")}${places && ` in ${places}`}`, result);
}

export const commandCard = (call: Call, result?: ToolResultMessage): Card =>
  outputCard(argumentOf(call, "command"), result);

/** How many lines the unified diff of one file adds and removes, as `+2 -1`. */
export function diffStat(diff: string): string {
  const lines = diff.split("\n").slice(2);
  return ["+", "-"].map((sign) => sign + lines.filter((line) => line.startsWith(sign)).length).join(" ");
}

export function changeCard(call: Call, result?: ToolResultMessage): Card {
  const [path, diff] = [argumentOf(call, "path"), result?.details?.diff];
  return diff
    ? { summary: `${path} (${diffStat(diff)})`, body: { type: "diff", text: diff } }
    : outputCard(path, result);
}
