import type { Part } from "../session-library.ts";
import type { EntryBody } from "../sessions.ts";
import { textOf } from "./text.ts";

/** Not JSON, whose `\n` would join two words. */
function flatten(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  return Object.values(value).map(flatten).join(" ");
}

/** What was said and done in an entry, as people search and read it: no thinking, system text or notices. */
export function partsOf(entry: EntryBody): Part[] {
  if (entry.type !== "message") return [];
  const { message } = entry;
  if (message.role === "system" || message.role === "custom") return [];
  const text = textOf(message.content);
  if (message.role === "toolResult") return [{ kind: "tool_result", tool: message.toolName, text }];
  const calls = message.content.flatMap((block): Part[] =>
    block.type === "toolCall" ? [{ kind: "tool_call", tool: block.name, text: flatten(block.arguments) }] : [],
  );
  return message.role === "user" || text.trim() !== "" ? [{ kind: message.role, text }, ...calls] : calls;
}

/** `user`, or `tool_call bash`. */
export const partName = ({ kind, tool }: Omit<Part, "text">): string => (tool ? `${kind} ${tool}` : kind);
