import { textOf } from "tenon/plugin-api/kit/text";
import type { AssistantMessage, Message, ToolResultMessage } from "tenon/plugin-api/messages";
import { BAD_SYNTAX } from "./confine.ts";

export const FAULTS = {
  malformedCalls: "Malformed calls",
  callsAsText: "Calls written as text",
  emptyReplies: "Empty replies",
  badPaths: "Bad paths",
  missedAnchors: "Missed edit anchors",
  badShellSyntax: "Bad shell syntax",
} as const;

export type Fault = keyof typeof FAULTS;

/** The model is told of these only in words, so the words are what there is to go by. */
const ERRORS: readonly (readonly [Fault, RegExp])[] = [
  ["malformedCalls", /^(Not run: (?!the run was interrupted)|There is no tool)/],
  ["missedAnchors", /^[^\n]* was not changed\. [^\n]* was (not found|found \S+ )/],
  ["badPaths", /^[^\n]* (does not exist|is a directory)/],
];

export function faultsOf(message: Message): Fault[] {
  if (message.role === "assistant") return replyFaults(message);
  return message.role === "toolResult" && message.isError ? resultFaults(message) : [];
}

function replyFaults({ content, stopReason }: AssistantMessage): Fault[] {
  if (stopReason === "error" || stopReason === "aborted" || content.some(({ type }) => type === "toolCall")) return [];
  const text = textOf(content).trim();
  if (text === "") return ["emptyReplies"];
  return /<tool_call>|<function=|\[TOOL_CALLS\]|"(arguments|parameters)"\s*:/.test(text) ? ["callsAsText"] : [];
}

function resultFaults({ content, details }: ToolResultMessage): Fault[] {
  const text = textOf(content);
  if (text === BAD_SYNTAX) return ["badShellSyntax"];
  if (details?.refused) return ["badPaths"];
  return ERRORS.filter(([, pattern]) => pattern.test(text))
    .slice(0, 1)
    .map(([fault]) => fault);
}
