import type { ResponseOutputItem, ResponseReasoningItem } from "openai/resources/responses/responses";
import type { CallWriter, ReplyWriter } from "tenon/plugin-api/providers";
import { sign } from "./signatures.ts";

/** How an event names its item. llama.cpp gives no index, and some gateways change the id with each event. */
export interface ItemEvent {
  readonly output_index?: number;
  readonly item_id?: string;
  readonly item?: ResponseOutputItem;
}

interface OpenItem {
  readonly id: string | undefined;
  /** For a message. */
  readonly signature?: string;
  readonly call?: CallWriter;
  hasDeltas: boolean;
}

function keysOf({ output_index: index, item_id: id, item }: ItemEvent): (string | number)[] {
  if (index !== undefined) return [index];
  return [id, item?.id, item?.type === "function_call" ? item.call_id : undefined].filter((key) => key !== undefined);
}

/** Writes each output item as one block: from its deltas, or whole if it had none. */
export class ItemWriter {
  readonly #reply: ReplyWriter;
  readonly #items = new Map<string | number, OpenItem>();
  #last: OpenItem | undefined;

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  get isEmpty(): boolean {
    return this.#last === undefined;
  }

  start(event: ItemEvent): OpenItem {
    const { item } = event;
    this.#reply.endBlock();
    this.#last = {
      id: item?.id ?? event.item_id,
      hasDeltas: false,
      ...(item?.type === "message" && { signature: sign({ id: item.id, phase: item.phase }) }),
      ...(item?.type === "function_call" && { call: this.#reply.toolCall(item.call_id, item.name, item.id) }),
    };
    for (const key of keysOf(event)) this.#items.set(key, this.#last);
    return this.#last;
  }

  add(kind: "text" | "summary" | "reasoning" | "arguments", event: ItemEvent, delta: string): void {
    if (delta === "") return;
    const open = this.#find(event);
    open.hasDeltas = true;
    if (kind === "text") this.#reply.text(delta, open.signature);
    else if (kind === "arguments") open.call?.append(delta);
    else this.#reply.thinking(delta, kind === "reasoning" ? sign({ id: open.id }) : undefined);
  }

  /** llama.cpp ends all of its items together, when only the last one's block is still open. */
  end(event: ItemEvent): void {
    const { item } = event;
    const open = this.#find(event);
    if (open.hasDeltas && open !== this.#last) return;
    if (item?.type === "function_call" && !open.hasDeltas) open.call?.append(item.arguments);
    else if (item?.type === "reasoning") this.#endReasoning(item, open);
    else if (item?.type === "message") {
      const text = item.content.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
      if (text !== "") this.#reply.text(open.hasDeltas ? "" : text, sign({ id: item.id, phase: item.phase }));
    }
    this.#reply.endBlock();
  }

  /** Only this copy of the encrypted content is whole. */
  #endReasoning(
    { id, summary = [], content, encrypted_content }: Partial<ResponseReasoningItem>,
    open: OpenItem,
  ): void {
    const plain = content?.map(({ text }) => text).join("") ?? "";
    const text = open.hasDeltas ? "" : plain || summary.map((part) => part.text).join("\n\n");
    if (!encrypted_content) return this.#reply.thinking(text, plain ? sign({ id }) : undefined);
    const signature = sign({ id, summary, encrypted_content });
    if (open.hasDeltas || text) this.#reply.thinking(text, signature);
    else this.#reply.redactedThinking(signature);
  }

  #find(event: ItemEvent): OpenItem {
    const known = keysOf(event).map((key) => this.#items.get(key));
    return known.find(Boolean) ?? (known.length === 0 ? this.#last : undefined) ?? this.start(event);
  }
}
