// The helpers that extensions import from pi-coding-agent.
import { resolve } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { MAX_BYTES, MAX_LINES } from "tenon/plugin-api/kit/excerpt";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Message, ModelMessage } from "tenon/plugin-api/messages";

interface Limits {
  readonly maxLines?: number;
  readonly maxBytes?: number;
}

/** Keeps whole lines from one end. */
function truncate(
  text: string,
  from: "head" | "tail",
  { maxLines = MAX_LINES, maxBytes = MAX_BYTES }: Limits = {},
): object {
  const lines = text.split("\n");
  let bytes = -1;
  const fits = (line: string, index: number): boolean =>
    (bytes += Buffer.byteLength(line) + 1) <= maxBytes && index < maxLines;
  const kept = (from === "head" ? lines : lines.toReversed()).filter(fits);
  const content = (from === "head" ? kept : kept.toReversed()).join("\n");
  const truncated = kept.length < lines.length;
  return {
    content,
    truncated,
    truncatedBy: truncated ? (kept.length === maxLines ? "lines" : "bytes") : null,
    totalLines: lines.length,
    totalBytes: Buffer.byteLength(text),
    outputLines: kept.length,
    outputBytes: Buffer.byteLength(content),
  };
}

function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes}B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)}KB` : `${(bytes / 2 ** 20).toFixed(1)}MB`;
}

function transcribe({ role, content }: ModelMessage): string {
  const calls = content.flatMap((block) =>
    block.type === "toolCall" ? `${block.name}(${JSON.stringify(block.arguments)})` : [],
  );
  return `[${role}]: ${[textOf(content), ...calls].filter(Boolean).join("\n")}`;
}

export function agentExports(scope: Scope): Record<string, unknown> {
  const queues = new Map<string, Promise<unknown>>();
  return {
    CONFIG_DIR_NAME: ".tenon",
    DEFAULT_MAX_BYTES: MAX_BYTES,
    DEFAULT_MAX_LINES: MAX_LINES,
    getAgentDir: () => scope.use(Host).home,
    defineTool: (tool: unknown) => tool,
    isToolCallEventType: (name: string, event: { toolName: string }) => event.toolName === name,
    truncateHead: (text: string, limits?: Limits) => truncate(text, "head", limits),
    truncateTail: (text: string, limits?: Limits) => truncate(text, "tail", limits),
    formatSize,
    convertToLlm: (messages: readonly Message[]) =>
      messages.filter(({ role }) => role !== "system" && role !== "custom"),
    serializeConversation: (messages: readonly ModelMessage[]) => messages.map(transcribe).join("\n\n"),
    withFileMutationQueue(path: string, change: () => Promise<unknown>): Promise<unknown> {
      const done = (queues.get(resolve(path)) ?? Promise.resolve()).then(change, change);
      queues.set(resolve(path), done);
      return done;
    },
  };
}
