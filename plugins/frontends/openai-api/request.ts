// A chat completions request, and its messages in tenon's terms.
import { createHash } from "node:crypto";
import { UsageError, type JsonSchema, type Scope } from "tenon/plugin-api";
import { Images } from "tenon/plugin-api/images";
import { isRecord } from "tenon/plugin-api/kit/records";
import { NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { InputBlock, ModelMessage, ToolCall } from "tenon/plugin-api/messages";

export interface ClientCall {
  readonly id: string;
  readonly function: { readonly name: string; readonly arguments: string };
}

export interface ClientMessage {
  readonly role: "system" | "developer" | "user" | "assistant" | "tool";
  readonly content?:
    | string
    | null
    | readonly { readonly text?: string; readonly image_url?: { readonly url: string } }[];
  readonly tool_call_id?: string;
  readonly tool_calls?: readonly ClientCall[] | null;
}

export interface ClientTool {
  readonly function: { readonly name: string; readonly description?: string; readonly parameters?: JsonSchema };
}

export interface ChatRequest {
  readonly model?: string;
  readonly messages: readonly ClientMessage[];
  readonly stream?: boolean | null;
  readonly tools?: readonly ClientTool[] | null;
  readonly tool_choice?: unknown;
  readonly response_format?: { readonly type?: unknown; readonly json_schema?: unknown } | null;
}

const partsOf = ({ content }: ClientMessage): Exclude<ClientMessage["content"], string | null | undefined> =>
  typeof content === "string" ? [{ text: content }] : (content ?? []);

export const textIn = (message: ClientMessage): string =>
  partsOf(message)
    .flatMap(({ text }) => text ?? [])
    .join("\n");

export const isInstruction = ({ role }: ClientMessage): boolean => role === "system" || role === "developer";

/** What the client wants added to the system prompt. */
export function instructionsOf({ messages, response_format: format }: ChatRequest): string {
  const shape = format?.json_schema ? ` It must fit this schema: ${JSON.stringify(format.json_schema)}` : "";
  const wantsJson = format?.type === "json_object" || format?.type === "json_schema";
  const json = wantsJson ? [`Say nothing but your final answer, which is one JSON object.${shape}`] : [];
  return [...messages.filter(isInstruction).map(textIn), ...json].join("\n\n");
}

/** Names a conversation by the name of what came before and its last message, however the client spells that. */
export function digestAfter(before: string, message: ClientMessage): string {
  const images = partsOf(message).flatMap((part) => part.image_url?.url ?? []);
  const calls = message.tool_calls?.map(({ id }) => id) ?? [];
  const facts = [before, message.role, textIn(message).trim(), images, calls, message.tool_call_id];
  return createHash("sha256").update(JSON.stringify(facts)).digest("base64url");
}

export async function blocksOf(message: ClientMessage, scope: Scope): Promise<InputBlock[]> {
  const blocks: InputBlock[] = [];
  for (const { text, image_url: image } of partsOf(message)) {
    if (text) blocks.push({ type: "text", text });
    if (!image) continue;
    const start = /^data:[^,]*;base64,/.exec(image.url)?.[0];
    if (!start) throw new UsageError("An image must be a base64 data: URL.", { code: "bad_image" });
    blocks.push(await (await scope.load(Images)).attach(Buffer.from(image.url.slice(start.length), "base64")));
  }
  return blocks;
}

function callOf({ id, function: { name, arguments: raw } }: ClientCall): ToolCall {
  try {
    const parsed: unknown = JSON.parse(raw || "{}");
    if (isRecord(parsed)) return { type: "toolCall", id, name, arguments: parsed };
  } catch {
    // Reported below.
  }
  throw new UsageError(`The arguments of the tool call ${id} are not a JSON object.`, { code: "bad_request" });
}

/** For a history that tenon has not seen. A result without its call is left out. */
export async function importMessages(history: readonly ClientMessage[], scope: Scope): Promise<ModelMessage[]> {
  const messages: ModelMessage[] = [];
  const toolNames = new Map<string, string>();
  for (const message of history) {
    const [content, timestamp] = [await blocksOf(message, scope), Date.now()];
    const toolCallId = message.tool_call_id ?? "";
    const toolName = toolNames.get(toolCallId);
    if (message.role === "user") messages.push({ role: "user", content, timestamp });
    else if (message.role === "assistant") {
      const calls = message.tool_calls?.map(callOf) ?? [];
      for (const { id, name } of calls) toolNames.set(id, name);
      messages.push({
        role: "assistant",
        content: [...content.filter((block) => block.type === "text"), ...calls],
        api: "client",
        provider: "client",
        model: "client",
        usage: NO_USAGE,
        stopReason: calls.length > 0 ? "toolUse" : "stop",
        timestamp,
      });
    } else if (toolName)
      messages.push({ role: "toolResult", toolCallId, toolName, content, isError: false, timestamp });
  }
  return messages;
}
