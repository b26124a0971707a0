import type { ReplyEvent, SessionEvent, ToolEvent } from "tenon/plugin-api/events";
import { statusLine } from "tenon/plugin-api/kit/status-line";
import { textOf } from "tenon/plugin-api/kit/text";
import type { AssistantMessage, Message } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Tone } from "tenon/plugin-api/views";
import type { Look } from "../draw/look.ts";
import { settledLength } from "../draw/markdown.ts";
import { Note, Notice, Prompt, Prose, Summary, Thought, type Block } from "./block.ts";
import { ToolCard } from "./tool-card.ts";

/** The reply that is streaming. */
interface Reply {
  readonly blocks: Set<Block>;
  /** The text so far, to compare with the final message. */
  said: string;
  open?: Prose | undefined;
  openIndex?: number;
}

/** The conversation as blocks, made from the log and then kept up from events. */
export class Transcript {
  blocks: Block[] = [];
  /** How many blocks the regular mode has written to the scrollback. */
  printed = 0;
  /** How many came from the log. */
  loaded = 0;
  readonly #cards = new Map<string, ToolCard>();
  #reply: Reply | undefined;
  #hasNewLine = false;

  /** The calls that are running. */
  get running(): string[] {
    return [...this.#cards.values()].filter((card) => card.hasStarted).map((card) => card.name);
  }

  get isThinking(): boolean {
    return this.#reply?.open instanceof Thought;
  }

  /** A block's rows, after the blank one that sets it off. One-line cards stay together. */
  rowsAt(index: number, look: Look): readonly string[] {
    const [previous, block] = [this.blocks[index - 1], this.blocks[index]];
    const rows = block?.rows(look) ?? [];
    const isInList = block instanceof ToolCard && previous instanceof ToolCard && previous.rows(look).length === 1;
    return rows.length === 0 || isInList ? rows : ["", ...rows];
  }

  load(entries: readonly Entry[]): void {
    for (const entry of entries) this.#addEntry(entry);
    this.#closeCards();
    this.loaded = this.blocks.length;
  }

  note(text: string, tone: Tone): void {
    this.blocks.push(new Note({ type: "text", tone, text }));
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
        this.#closeProse();
        this.#closeCards((card) => !card.hasStarted);
        return event.aborted ? this.note("Interrupted.", "warning") : undefined;
      default: {
        const line = statusLine(event);
        return line ? this.note(line, "warning") : undefined;
      }
    }
  }

  /** Moves the whole blocks of the streaming text out of the live one, so that they are never parsed or drawn again. */
  settle(): void {
    const reply = this.#reply;
    if (!this.#hasNewLine || !reply?.open || reply.open instanceof Thought) return;
    this.#hasNewLine = false;
    const { open } = reply;
    const length = settledLength(open.text);
    if (length === 0) return;
    const whole = new Prose(open.text.slice(0, length));
    open.text = open.text.slice(length);
    reply.blocks.add(whole);
    this.blocks.splice(this.blocks.lastIndexOf(open), 0, whole);
  }

  #stream(event: ReplyEvent): void {
    if (event.type === "toolcall_start") this.#closeProse();
    if (event.type !== "text_delta" && event.type !== "thinking_delta") return;
    const reply = (this.#reply ??= { blocks: new Set(), said: "" });
    if (!reply.open || reply.openIndex !== event.contentIndex) {
      this.#closeProse();
      reply.open = event.type === "text_delta" ? new Prose("") : new Thought("");
      reply.open.isLive = true;
      reply.openIndex = event.contentIndex;
      reply.blocks.add(reply.open);
      this.blocks.push(reply.open);
    }
    reply.open.text += event.delta.replaceAll("\r\n", "\n");
    if (event.type === "text_delta") reply.said += event.delta;
    this.#hasNewLine ||= event.delta.includes("\n");
  }

  #closeProse(): void {
    this.#reply?.open?.finish();
    if (this.#reply) this.#reply.open = undefined;
  }

  #addEntry(entry: Entry): void {
    if (entry.type === "message") this.#addMessage(entry.message);
    if (entry.type === "message" && entry.message.role === "assistant" && entry.message.stopReason === "error")
      this.note(entry.message.errorMessage ?? "The request failed.", "error");
    if (entry.type === "compaction") this.blocks.push(new Summary("Earlier messages were compacted", entry.summary));
    if (entry.type === "branch_summary") this.blocks.push(new Summary("Summary of another branch", entry.summary));
  }

  #addMessage(message: Message): void {
    if (message.role === "user") this.blocks.push(new Prompt(message));
    if (message.role === "custom" && message.display) this.blocks.push(new Notice(message));
    if (message.role === "assistant") this.#addReply(message);
    if (message.role === "toolResult") this.#takeCard(message.toolCallId)?.finish(message);
  }

  #addReply(message: AssistantMessage): void {
    this.#closeProse();
    const streamed = this.#reply;
    this.#reply = undefined;
    const squeezed = (text: string): string => text.replace(/\s/g, "");
    const isShown = streamed !== undefined && squeezed(streamed.said) === squeezed(textOf(message.content));
    if (streamed && !isShown)
      this.blocks = this.blocks.filter((block, index) => index < this.printed || !streamed.blocks.has(block));
    for (const block of message.content) {
      if (block.type === "toolCall") this.#addCard(block.id, new ToolCard(block));
      else if (!isShown) this.blocks.push(block.type === "text" ? new Prose(block.text) : new Thought(block.thinking));
    }
    if (message.stopReason === "error") this.#closeCards((card) => !card.hasStarted);
  }

  #track(event: ToolEvent): void {
    const { toolCallId, toolName } = event;
    if (event.type === "tool_execution_end") {
      const result = {
        role: "toolResult",
        toolCallId,
        toolName,
        isError: event.isError,
        timestamp: 0,
        ...event.result,
      } as const;
      return this.#takeCard(toolCallId)?.finish(result, event.durationMs);
    }
    if (!this.#cards.has(toolCallId))
      this.#addCard(toolCallId, new ToolCard({ name: toolName, arguments: event.args }, event.byUser));
    this.#cards
      .get(toolCallId)
      ?.progress(event.type === "tool_execution_update" ? textOf(event.partialResult.content) : "");
  }

  #addCard(id: string, card: ToolCard): void {
    this.#cards.set(id, card);
    this.blocks.push(card);
  }

  #takeCard(id: string): ToolCard | undefined {
    const card = this.#cards.get(id);
    this.#cards.delete(id);
    return card;
  }

  /** For calls that will never get a result. */
  #closeCards(isOver: (card: ToolCard) => boolean = () => true): void {
    for (const [id, card] of this.#cards) if (isOver(card)) this.#takeCard(id)?.finish(undefined);
  }
}
