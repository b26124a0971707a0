// A session's events and its log, as updates.
import type { Session } from "tenon/plugin-api/agent";
import type { SessionEvent, ToolEvent } from "tenon/plugin-api/events";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { AssistantMessage, InputBlock, Message } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Chunk, Update } from "./editor.ts";
import { callReport, outputOf, resultReport } from "./tool-calls.ts";

/** The record that follows a user's message, with the id that the editor knows it by. */
export const RECEIPT = "acp_prompt";

export interface Receipt {
  readonly messageId: string;
  /** The editor's key for noticing a prompt that it has sent twice. */
  readonly key?: string | undefined;
}

export const receiptIn = (entry: Entry | undefined): Receipt | undefined =>
  entry?.type === "custom" && entry.customType === RECEIPT ? (entry.data as Receipt) : undefined;

/** The whole branch, with what compaction has dropped. */
export const historyOf = ({ log }: Session): Entry[] => pathTo(log.tree(), log.entries.at(-1)?.id ?? null);

const userChunks = (messageId: string, blocks: readonly InputBlock[]): Chunk[] =>
  blocks.map((content) => ({ sessionUpdate: "user_message_chunk", messageId, content }));

const replyChunk = (kind: "text" | "thinking", messageId: string, text: string): Chunk => ({
  sessionUpdate: kind === "text" ? "agent_message_chunk" : "agent_thought_chunk",
  messageId,
  content: { type: "text", text },
});

function replayed(message: Message, id: string, cwd: string): Update[] {
  if (message.role === "user") return userChunks(id, message.content);
  if (message.role === "toolResult") return [{ sessionUpdate: "tool_call_update", ...resultReport(message, cwd) }];
  if (message.role !== "assistant" || message.stopReason === "error") return [];
  return message.content.map((block, index) =>
    // A call that a crash left without a result stays failed.
    block.type === "toolCall"
      ? { sessionUpdate: "tool_call", ...callReport(block, cwd), status: "failed" }
      : replyChunk(block.type, `${id}-${index}`, block.type === "text" ? block.text : block.thinking),
  );
}

export function replay(session: Session): Update[] {
  const { cwd } = session.scope.use(Workspace);
  return historyOf(session).flatMap((entry, index, all) =>
    entry.type === "message" ? replayed(entry.message, receiptIn(all[index + 1])?.messageId ?? entry.id, cwd) : [],
  );
}

const notice = (severity: "info" | "warning", title: string): Update[] => [
  { sessionUpdate: "notice", severity, title: oneLine(title, 400) },
];

function news(event: SessionEvent): Update[] {
  if (event.type === "session_info_changed")
    return [{ sessionUpdate: "session_info_update", title: event.name ?? null }];
  if (event.type === "auto_retry_start")
    return notice("warning", `Trying again (${event.attempt} of ${event.maxAttempts}): ${event.errorMessage}`);
  if (event.type === "model_fallback") return notice("warning", `Going on with ${event.to}: ${event.errorMessage}`);
  if (event.type === "provider_stalled" && event.resumesAt)
    return notice("warning", `Waiting until ${new Date(event.resumesAt).toLocaleString()}: ${event.errorMessage}`);
  if (event.type === "compaction_start") return notice("info", "Compacting the conversation.");
  if (event.type === "head_moved") return notice("info", "The conversation goes on from another point.");
  return [];
}

/** Follows one open session. */
export class Transcript {
  readonly #session: Session;
  readonly #cwd: string;
  readonly #prefix = Date.now().toString(36);
  #replies = 0;
  /** The calls that the editor shows and that have not ended. */
  readonly open = new Set<string>();

  constructor(session: Session) {
    this.#session = session;
    this.#cwd = session.scope.use(Workspace).cwd;
  }

  updatesFor(event: SessionEvent): Update[] {
    if ("toolCallId" in event) return [this.#toolUpdate(event)];
    if (event.type === "message_start") this.#replies++;
    if (event.type === "message_end" && event.message.role === "assistant") return this.#replyEnded(event.message);
    if (event.type !== "message_update") return news(event);
    const step = event.assistantMessageEvent;
    if (step.type !== "text_delta" && step.type !== "thinking_delta") return [];
    const id = `${this.#prefix}-${this.#replies}-${step.contentIndex}`;
    return [replyChunk(step.type === "text_delta" ? "text" : "thinking", id, step.delta)];
  }

  /** Ends the calls of a reply that was cut short. */
  abandon(): Update[] {
    const ids = [...this.open];
    this.open.clear();
    return ids.map((toolCallId) => ({ sessionUpdate: "tool_call_update", toolCallId, status: "failed" }));
  }

  #replyEnded({ content, stopReason }: AssistantMessage): Update[] {
    if (stopReason === "error" || stopReason === "aborted") return [];
    const calls = content.filter((block) => block.type === "toolCall");
    for (const { id } of calls) this.open.add(id);
    const { contextTokens, model } = this.#session;
    return [
      ...calls.map((call): Update => ({
        sessionUpdate: "tool_call",
        ...callReport(call, this.#cwd),
        status: "pending",
      })),
      { sessionUpdate: "usage_update", used: Math.round(contextTokens), size: model.contextWindow },
    ];
  }

  #toolUpdate(event: ToolEvent): Update {
    const { toolCallId } = event;
    if (event.type === "tool_execution_update")
      return { sessionUpdate: "tool_call_update", toolCallId, content: outputOf(event.partialResult.content) };
    if (event.type === "tool_execution_end") {
      this.open.delete(toolCallId);
      const result = { ...event.result, toolCallId, isError: event.isError };
      return { sessionUpdate: "tool_call_update", ...resultReport(result, this.#cwd) };
    }
    if (this.open.has(toolCallId)) return { sessionUpdate: "tool_call_update", toolCallId, status: "in_progress" };
    // A script's calls are in no reply.
    this.open.add(toolCallId);
    const call = { id: toolCallId, name: event.toolName, arguments: event.args };
    return { sessionUpdate: "tool_call", ...callReport(call, this.#cwd), status: "in_progress" };
  }
}
