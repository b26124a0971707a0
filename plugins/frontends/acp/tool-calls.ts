// How a tool call and its result look in an editor.
import type { ToolKind } from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { InputBlock, ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import type { CallReport, Change, Shown } from "./editor.ts";
import { fenced } from "./markdown.ts";

const KINDS = new Map<string, ToolKind>(
  Object.entries({
    read: ["read", "ls"],
    edit: ["edit", "write"],
    search: ["grep", "find", "search_sessions", "tool_search", "web_search", "lsp"],
    execute: ["bash", "powershell", "codemode"],
    fetch: ["web_fetch", "browser"],
    think: ["todo", "delegate", "subagent"],
  }).flatMap(([kind, names]) => names.map((name) => [name, kind as ToolKind])),
);
const SUBJECTS = ["command", "pattern", "query", "url", "question", "path", "task", "name"];

export function callReport({ id, name, arguments: input }: Omit<ToolCall, "type">, cwd: string): CallReport {
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === "string");
  const { path, offset, command } = input;
  const line = typeof offset === "number" && Number.isInteger(offset) && offset > 0 ? { line: offset } : {};
  const kind = KINDS.get(name) ?? "other";
  const words = kind === "execute" && typeof command === "string" ? command : `${name} ${subject ?? ""}`;
  return {
    toolCallId: id,
    name,
    title: oneLine(words, 200) || name,
    kind,
    rawInput: input,
    ...(typeof path === "string" && kind !== "other" && { locations: [{ path: resolveTyped(path, cwd), ...line }] }),
  };
}

export const outputOf = (blocks: readonly InputBlock[]): Shown[] =>
  blocks.map((block) => ({
    type: "content",
    content: block.type === "text" ? { type: "text", text: fenced(block.text) } : block,
  }));

/** Nothing if a plugin's diff cannot be read. */
export function changesIn(diff: string, cwd: string): Change[] {
  try {
    return parsePatch(diff).flatMap((patch): Change[] => {
      const [first] = patch.hunks;
      if (!first || !patch.newFileName) return [];
      return [{ type: "change", path: resolveTyped(patch.newFileName, cwd), isNew: first.oldLines === 0, patch }];
    });
  } catch {
    return [];
  }
}

type Result = Pick<ToolResultMessage, "toolCallId" | "content" | "isError" | "details">;

export function resultReport({ toolCallId, content, isError, details }: Result, cwd: string): CallReport {
  const status = isError ? "failed" : "completed";
  const changes = changesIn(details?.diff ?? "", cwd);
  if (changes.length === 0) return { toolCallId, status, content: outputOf(content) };
  const locations = changes.map(({ path, patch: { hunks } }) => ({
    path,
    line: (hunks[0]?.newStart ?? 1) + (hunks[0]?.lines.findIndex((line) => !line.startsWith(" ")) ?? 0),
  }));
  // A hook may have added to the result, as a language server does with its findings.
  return { toolCallId, status, locations, content: [...changes, ...outputOf(content)] };
}
