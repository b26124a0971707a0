// The helpers that tools and providers import from pi-ai.
import { randomBytes } from "node:crypto";
import { PassThrough } from "node:stream";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { priceUsage } from "tenon/plugin-api/kit/usage";
import type { AssistantMessage, Message, SystemMessage, Usage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import { Type } from "typebox";
import type { StreamEvent } from "../providers.ts";
import type { Fields } from "../shapes.ts";

class AssistantMessageEventStream implements AsyncIterable<StreamEvent> {
  readonly #events = new PassThrough({ objectMode: true });
  #settle: (message: AssistantMessage) => void = () => {};
  readonly #result = new Promise<AssistantMessage>((resolve) => (this.#settle = resolve));

  push(event: StreamEvent): void {
    if (this.#events.writable) this.#events.write(event);
    if (event.type === "done") this.end(event.message);
    if (event.type === "error") this.end(event.error);
  }

  end(result?: AssistantMessage): void {
    if (result) this.#settle(result);
    if (this.#events.writable) this.#events.end();
  }

  result(): Promise<AssistantMessage> {
    return this.#result;
  }

  [Symbol.asyncIterator](): AsyncIterator<StreamEvent> {
    return this.#events[Symbol.asyncIterator]();
  }
}

/** Nothing here shows a call's arguments before they are whole, so they are parsed once. */
class ToolCallArgumentsStream {
  text = "";

  append(delta: string): Fields {
    this.text += delta;
    return {};
  }

  finish(): { arguments: Fields } {
    const parsed = tryParseJson(this.text || "{}");
    if (isRecord(parsed)) return { arguments: parsed };
    throw new Error("The arguments of a tool call are not a JSON object.");
  }
}

function uuidv7(): string {
  const random = randomBytes(9).toString("hex");
  const digits = `${Date.now().toString(16).padStart(12, "0")}7${random.slice(0, 3)}8${random.slice(3)}`;
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** A provider is handed one system message, at the start. */
const openingOf = (messages: readonly Message[]): SystemMessage | undefined =>
  messages.find((message) => message.role === "system");

export const aiExports = {
  Type,
  StringEnum: (values: readonly string[], options: Fields = {}) =>
    Type.Unsafe({ type: "string", enum: values, ...options }),
  uuidv7,
  AssistantMessageEventStream,
  createAssistantMessageEventStream: () => new AssistantMessageEventStream(),
  ToolCallArgumentsStream,
  calculateCost: (model: Model, usage: Usage) => Object.assign(usage.cost, priceUsage(usage, model.cost).cost),
  collapseSystemMessages: (context: unknown) => context,
  getCurrentSystemPrompt: (messages: readonly Message[]) => openingOf(messages)?.content ?? "",
  getCurrentTools: (messages: readonly Message[]) => openingOf(messages)?.toolsAdded ?? [],
};
