import { classifyFailure } from "tenon/plugin-api/kit/provider-errors";
import type { AssistantMessage, ToolCall } from "tenon/plugin-api/messages";
import {
  Apis,
  ProviderError,
  Providers,
  type Api,
  type ProviderData,
  type ReplyWriter,
} from "tenon/plugin-api/providers";
import type { Extension } from "./extension.ts";

export type StreamEvent =
  | { readonly type: "text_delta" | "thinking_delta"; readonly delta: string }
  | { readonly type: "text_end" | "thinking_end"; readonly contentIndex: number; readonly partial: AssistantMessage }
  | { readonly type: "toolcall_end"; readonly toolCall: ToolCall }
  | { readonly type: "done"; readonly message: AssistantMessage }
  | { readonly type: "error"; readonly error: AssistantMessage };

type Stream = (model: object, context: object, options: object) => AsyncIterable<StreamEvent>;

type PiProvider = Partial<Pick<ProviderData, "name" | "api" | "baseUrl" | "apiKey" | "headers" | "models">> & {
  readonly streamSimple?: Stream;
  readonly oauth?: unknown;
  readonly refreshModels?: unknown;
};

export function providerApi(extension: Extension): object {
  const { root, providers } = extension;
  function unregisterProvider(id: string): void {
    providers.get(id)?.();
    providers.delete(id);
  }
  return {
    unregisterProvider,
    registerProvider(id: unknown, { streamSimple, oauth, refreshModels, ...data }: PiProvider = {}): void {
      if (typeof id !== "string") return extension.unsupported("a provider object in registerProvider");
      if (oauth) extension.unsupported("a provider's oauth");
      if (refreshModels) extension.unsupported("a provider's refreshModels");
      unregisterProvider(id);
      const api = streamSimple ? { api: `pi:${id}` } : {};
      const undo = [root.contribute(Providers, id, { ...root.list(Providers).get(id)?.data, ...data, ...api })];
      if (streamSimple) undo.push(root.contribute(Apis, `pi:${id}`, adaptStream(streamSimple)));
      providers.set(id, () => undo.forEach((each) => each()));
    },
  };
}

function adaptStream(streamSimple: Stream): Api {
  return {
    async stream({ model, system, tools, messages, apiKey, headers, signal }, reply) {
      const opening = { role: "system", content: system, toolsAdded: tools, timestamp: 0 };
      const reasoning = model.thinkingLevel === "off" ? undefined : model.thinkingLevel;
      const options = { apiKey, headers, signal, reasoning };
      let hasStreamed = false;
      for await (const event of streamSimple(model, { messages: [opening, ...messages] }, options)) {
        if (event.type === "error") throw classifyFailure(model.provider, { body: event.error.errorMessage ?? "" });
        if (event.type !== "done") {
          hasStreamed = write(event, reply) || hasStreamed;
          continue;
        }
        const { content, usage, stopReason } = event.message;
        if (!hasStreamed) for (const block of content) writeWhole(block, reply);
        const { input, output, cacheRead, cacheWrite } = usage;
        reply.usage({ input, output, cacheRead, cacheWrite });
        return { reason: stopReason === "length" ? "length" : "stop", raw: stopReason };
      }
      throw new ProviderError("transient", `The stream of ${model.provider} ended before its reply did.`);
    },
  };
}

function writeWhole(block: AssistantMessage["content"][number], reply: ReplyWriter): void {
  if (block.type === "text") reply.text(block.text, block.textSignature);
  else if (block.type === "thinking") reply.thinking(block.thinking, block.thinkingSignature);
  else reply.toolCall(block.id, block.name, block.thoughtSignature).append(JSON.stringify(block.arguments));
}

/** Returns whether the event held any of the reply. */
function write(event: StreamEvent, reply: ReplyWriter): boolean {
  reply.progress();
  if (event.type === "text_delta") reply.text(event.delta);
  else if (event.type === "thinking_delta") reply.thinking(event.delta);
  else if (event.type === "toolcall_end") writeWhole(event.toolCall, reply);
  else if (event.type === "text_end" || event.type === "thinking_end") {
    const block = event.partial.content[event.contentIndex];
    if (block?.type === "thinking" && block.thinkingSignature) reply.thinking("", block.thinkingSignature);
    reply.endBlock();
  } else return false;
  return true;
}
