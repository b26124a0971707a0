import type { ReplyEvent, SessionEvent, ToolEvent } from "tenon/plugin-api/events";
import { statusLine } from "tenon/plugin-api/kit/status-line";
import { textOf } from "tenon/plugin-api/kit/text";
import type {
  AssistantMessage,
  CustomMessage,
  Message,
  ToolCall,
  ToolResultMessage,
  UserMessage,
} from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Tone, View } from "tenon/plugin-api/views";
import type { CallItem } from "./wire.ts";

interface Words {
  readonly kind: "prose" | "thought";
  text: string;
  isLive: boolean;
}

export interface Call {
  readonly kind: "call";
  readonly call: Pick<ToolCall, "name" | "arguments">;
  readonly byUser?: boolean | undefined;
  state: CallItem["state"];
  /** What it has printed, while it runs. */
  output?: string;
  result?: ToolResultMessage;
}

type Body =
  | Words
  | Call
  | { readonly kind: "prompt"; readonly message: UserMessage }
  | { readonly kind: "notice"; readonly message: CustomMessage }
  | { readonly kind: "note"; readonly view: View; readonly title?: string };

export type Block<Kind extends Body = Body> = Kind & { readonly id: number };

/** A number is the length that a block's text had before it grew. */
export type Change = "whole" | "dropped" | number;

const LIVE_OUTPUT = 4000;

/** A conversation as blocks, made from the log and then kept up from events. It notes what has changed. */
export class Transcript {
  /** Two transcripts that start from the same entry give its blocks the same ids. */
  readonly epoch: string;
  readonly blocks: Block[] = [];
  readonly changes = new Map<Block, Change>();
  readonly #calls = new Map<string, Block<Call>>();
  /** The blocks of the reply that is streaming, by their place in it. */
  readonly #streamed = new Map<number, Block<Words>>();
  #nextId = 0;

  constructor(entries: readonly Entry[], { isRunning = false } = {}) {
    this.epoch = entries.at(-1)?.id ?? "";
    for (const entry of entries) this.#addEntry(entry);
    if (!isRunning) this.#skipCalls();
    this.changes.clear();
  }

  show(view: View): void {
    this.#add({ kind: "note", view });
  }

  handle(event: SessionEvent): void {
    switch (event.type) {
      case "message_update":
        return this.#stream(event.assistantMessageEvent);
      case "message_end":
        return this.#addMessage(event.message);
      case "tool_execution_start":
      case "tool_execution_update":
      case "tool_execution_end":
        return this.#track(event);
      case "entry_appended":
        return this.#addEntry(event.entry);
      case "agent_settled":
        this.#skipCalls();
        return event.aborted ? this.#note("Interrupted.", "warning") : undefined;
      default:
        return this.#note(statusLine(event), "warning");
    }
  }

  #add<Kind extends Body>(body: Kind): Block<Kind> {
    const block = { ...body, id: this.#nextId++ };
    this.blocks.push(block);
    this.changes.set(block, "whole");
    return block;
  }

  #change<Kind extends Body>(block: Block<Kind>, values: Partial<Kind>): void {
    Object.assign(block, values);
    this.changes.set(block, "whole");
  }

  #note(text: string | undefined, tone: Tone): void {
    if (text) this.show({ type: "text", tone, text });
  }

  #addEntry(entry: Entry): void {
    if (entry.type === "compaction" || entry.type === "branch_summary") {
      const title = entry.type === "compaction" ? "Earlier messages were compacted" : "Summary of another branch";
      this.#add({ kind: "note", title, view: { type: "markdown", text: entry.summary } });
    }
    if (entry.type !== "message") return;
    const { message } = entry;
    this.#addMessage(message);
    // While the run is watched, its end says these.
    if (message.role === "assistant" && message.stopReason === "error") this.#note(message.errorMessage, "error");
    if (message.role === "assistant" && message.stopReason === "aborted") this.#note("Interrupted.", "warning");
  }

  #addMessage(message: Message): void {
    if (message.role === "user") this.#add({ kind: "prompt", message });
    if (message.role === "custom" && message.display) this.#add({ kind: "notice", message });
    if (message.role === "assistant") this.#addReply(message);
    if (message.role === "toolResult") this.#finish(message);
  }

  #stream(event: ReplyEvent): void {
    const open = this.#streamed.get(event.contentIndex);
    if (open && (event.type === "text_end" || event.type === "thinking_end"))
      this.#change<Words>(open, { isLive: false });
    if (event.type !== "text_delta" && event.type !== "thinking_delta") return;
    const kind = event.type === "text_delta" ? "prose" : "thought";
    const block = open ?? this.#add<Words>({ kind, text: "", isLive: true });
    this.#streamed.set(event.contentIndex, block);
    if (!this.changes.has(block)) this.changes.set(block, block.text.length);
    block.text += event.delta;
  }

  /** The final message is what counts. Streamed blocks stay, with its text, as far as they match it. */
  #addReply({ content, stopReason }: AssistantMessage): void {
    const streamed = [...this.#streamed.values()];
    this.#streamed.clear();
    for (const part of content) {
      if (part.type === "toolCall") {
        if (stopReason !== "error")
          this.#calls.set(part.id, this.#add<Call>({ kind: "call", call: part, state: "waiting" }));
        continue;
      }
      const [kind, text] =
        part.type === "text" ? (["prose", part.text] as const) : (["thought", part.thinking] as const);
      if (text.trim() === "") continue;
      if (streamed[0]?.kind !== kind) this.#drop(streamed.splice(0));
      this.#change<Words>(streamed.shift() ?? this.#add<Words>({ kind, text, isLive: false }), { text, isLive: false });
    }
    this.#drop(streamed);
  }

  #drop(blocks: readonly Block[]): void {
    for (const block of blocks) {
      this.blocks.splice(this.blocks.lastIndexOf(block), 1);
      this.changes.set(block, "dropped");
    }
  }

  #track(event: ToolEvent): void {
    const { toolCallId, toolName, byUser } = event;
    if (event.type === "tool_execution_end")
      return this.#finish({
        role: "toolResult",
        toolCallId,
        toolName,
        isError: event.isError,
        timestamp: 0,
        ...event.result,
      });
    const call = { name: toolName, arguments: event.args };
    const block = this.#calls.get(toolCallId) ?? this.#add<Call>({ kind: "call", call, byUser, state: "running" });
    const output = event.type === "tool_execution_update" ? textOf(event.partialResult.content) : "";
    this.#calls.set(toolCallId, block);
    this.#change<Call>(block, { state: "running", output: output.slice(-LIVE_OUTPUT) });
  }

  #finish(result: ToolResultMessage): void {
    const block = this.#calls.get(result.toolCallId);
    this.#calls.delete(result.toolCallId);
    if (block) this.#change<Call>(block, { result, output: "", state: result.isError ? "failed" : "done" });
  }

  /** They stay known, since a resumed run gives them a result. */
  #skipCalls(): void {
    for (const block of this.#calls.values())
      if (block.state === "waiting") this.#change<Call>(block, { state: "skipped" });
  }
}
