// One line of a session file, and the entry that it stands for. Version 3 of the format is written.
import { isRecord } from "tenon/plugin-api/kit/records";
import { textOf } from "tenon/plugin-api/kit/text";
import { NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { InputBlock, Message, Usage } from "tenon/plugin-api/messages";
import type { Entry, EntryBody } from "tenon/plugin-api/sessions";

/** It has passed record.schema.json, so the fields that are there have the right types. */
export type FileRecord = Readonly<Record<string, unknown>>;

/** The format has no such entry, so it travels as a custom one. */
const TOOL_START = "tenon.tool_start";

const REQUIRED: Readonly<Record<string, readonly string[]>> = {
  message: ["message"],
  model_change: ["provider", "modelId"],
  thinking_level_change: ["thinkingLevel"],
  compaction: ["summary"],
  branch_summary: ["summary"],
  context_edit: ["targetId", "replacement"],
  label: ["targetId"],
  custom: ["customType"],
  custom_message: ["customType", "content"],
  assistant: ["content", "provider", "model"],
  toolResult: ["content", "toolCallId", "toolName"],
  text: ["text"],
  image: ["data", "mimeType"],
  thinking: ["thinking"],
  toolCall: ["id", "name", "arguments"],
};

export const isKnownType = (type: unknown): boolean =>
  type === "session_info" || type === "usage" || Object.hasOwn(REQUIRED, String(type));

function complete(record: FileRecord, kind: unknown): FileRecord {
  const fields = Object.hasOwn(REQUIRED, String(kind)) ? REQUIRED[String(kind)] : [];
  const missing = fields?.find((field) => record[field] === undefined);
  if (missing) throw new Error(`the ${String(kind)} has no "${missing}"`);
  return record;
}

function blocksOf(content: unknown): InputBlock[] {
  if (!Array.isArray(content)) return typeof content === "string" ? [{ type: "text", text: content }] : [];
  for (const block of content as FileRecord[]) complete(block, block["type"]);
  return content as InputBlock[];
}

function usageOf(usage: unknown): Usage {
  const given = (usage ?? {}) as Partial<Usage>;
  return { ...NO_USAGE, ...given, cost: { ...NO_USAGE.cost, ...given.cost } };
}

function noticeOf(record: FileRecord, timestamp: number): Message {
  const { customType = "imported", content, display, details } = record;
  const notice = { customType: String(customType), content: textOf(blocksOf(content)), display: display !== false };
  return { role: "custom", ...notice, ...(isRecord(details) && { details }), timestamp };
}

/** Nothing for a message that no model is meant to see. */
function messageOf(given: FileRecord, timestamp: number): Message | undefined {
  const { role, details, ...rest } = complete(given, given["role"]);
  const message = { timestamp, ...rest, role, content: blocksOf(rest["content"]) };
  switch (role) {
    case "user":
      return message as Message;
    case "assistant":
      return { stopReason: "stop", api: "", ...message, usage: usageOf(rest["usage"]) } as Message;
    case "toolResult":
      return { isError: false, ...message, ...(isRecord(details) && { details }) } as Message;
    case "system": {
      const removed = rest["toolsRemoved"] as { name: string }[] | undefined;
      const toolsRemoved = removed?.map(({ name }) => name);
      return { ...message, content: textOf(message.content), ...(toolsRemoved && { toolsRemoved }) } as Message;
    }
    case "custom":
    case "hookMessage":
      return noticeOf(given, timestamp);
    case "bashExecution": {
      const content = `The user ran \`${String(rest["command"])}\`:\n${String(rest["output"])}`;
      return rest["excludeFromContext"] ? undefined : noticeOf({ customType: "shell", content }, timestamp);
    }
    default:
      return undefined;
  }
}

/** What tenon has no entry for is kept as a custom one. A compaction's `carried` is the caller's to fill in. */
export function bodyOf(record: FileRecord, timestamp: number): EntryBody {
  const { id, parentId: _parent, timestamp: _time, ...body } = complete(record, record["type"]);
  const foreign = { type: "custom", customType: `imported.${String(body["type"])}`, data: body } as const;
  const usage = body["usage"] ? { usage: usageOf(body["usage"]) } : {};
  switch (body["type"]) {
    case "message":
    case "custom_message": {
      const given = body["message"] as FileRecord | undefined;
      const message = given ? messageOf(given, timestamp) : noticeOf(body, timestamp);
      return message ? { type: "message", message } : foreign;
    }
    case "compaction": {
      const { systemMessage: _checkpoint, details, firstKeptEntryId: kept, ...rest } = body;
      const firstKeptEntryId = typeof kept === "string" && kept !== id ? kept : null;
      const known = { ...usage, ...(isRecord(details) && { details }), firstKeptEntryId, carried: [] };
      return { tokensBefore: 0, ...rest, ...known } as unknown as EntryBody;
    }
    case "context_edit": {
      const replacement = body["replacement"] as FileRecord | null;
      return { ...body, replacement: replacement && blocksOf(replacement["content"]) } as unknown as EntryBody;
    }
    case "custom":
      if (body["customType"] !== TOOL_START || !isRecord(body["data"])) return body as EntryBody;
      return { type: "tool_start", toolCallId: String(body["data"]["id"]), toolName: String(body["data"]["name"]) };
    case "branch_summary":
      return { ...body, ...usage } as EntryBody;
    case "model_change":
    case "thinking_level_change":
    case "label":
      return body as EntryBody;
    default:
      return foreign;
  }
}

function fieldsOf(entry: Entry): object {
  switch (entry.type) {
    case "tool_start":
      return { type: "custom", customType: TOOL_START, data: { id: entry.toolCallId, name: entry.toolName } };
    case "compaction":
      return { ...entry, carried: undefined, firstKeptEntryId: entry.firstKeptEntryId ?? entry.id };
    case "context_edit":
      return { ...entry, replacement: entry.replacement && { content: entry.replacement } };
    case "message": {
      const { message } = entry;
      if (message.role === "custom") return { type: "custom_message", ...message, role: undefined };
      if (message.role !== "system") return entry;
      return { ...entry, message: { ...message, toolsRemoved: message.toolsRemoved?.map((name) => ({ name })) } };
    }
    default:
      return entry;
  }
}

export function recordOf(entry: Entry): object {
  const { id, parentId, timestamp } = entry;
  return { ...fieldsOf(entry), id, parentId, timestamp: new Date(timestamp).toISOString() };
}
