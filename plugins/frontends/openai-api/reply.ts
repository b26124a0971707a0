import type { Session } from "tenon/plugin-api/agent";
import type { SessionEvent } from "tenon/plugin-api/events";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { addUsage, NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { AssistantMessage, ToolCall, Usage } from "tenon/plugin-api/messages";
import type { ClientSide } from "./client-side.ts";
import type { ClientCall } from "./request.ts";

export type Delta = { readonly content: string } | { readonly reasoning_content: string };

export interface Reply {
  /** All that the model said, between its own tool calls too. */
  readonly content: string;
  readonly calls: readonly (ClientCall & { readonly type: "function" })[];
  readonly finishReason: "stop" | "length" | "tool_calls";
  readonly usage: Usage;
}

const failed = (message: string): HttpError => new HttpError(502, message, { code: "run_failed" });

/** Follows a run until it ends or waits for the client's tools. */
export class ReplyReader {
  readonly reply: Promise<Reply>;
  readonly #session: Session;
  readonly #client: ClientSide;
  readonly #onDelta: ((delta: Delta) => void) | undefined;
  #settle!: { resolve: (reply: Reply) => void; reject: (error: Error) => void };
  #content = "";
  /** Of the message that is being written. */
  #open = "";
  #usage = NO_USAGE;
  #last: AssistantMessage | undefined;
  #unfinished: readonly ToolCall[] = [];

  constructor(session: Session, client: ClientSide, onDelta?: (delta: Delta) => void) {
    this.#session = session;
    this.#client = client;
    this.#onDelta = onDelta;
    const unsubscribe = session.subscribe((event) => this.#read(event));
    client.onWaiting = () => this.#handOver();
    this.reply = new Promise<Reply>((resolve, reject) => (this.#settle = { resolve, reject })).finally(() => {
      unsubscribe();
      client.onWaiting = undefined;
    });
  }

  #read(event: SessionEvent): void {
    if (event.type === "message_update") {
      const step = event.assistantMessageEvent;
      if (step.type === "text_delta") this.#say(step.delta);
      if (step.type === "thinking_delta") this.#onDelta?.({ reasoning_content: step.delta });
    } else if (event.type === "message_end" && event.message.role === "assistant") this.#endMessage(event.message);
    else if (event.type === "tool_execution_end") {
      this.#unfinished = this.#unfinished.filter(({ id }) => id !== event.toolCallId);
      this.#handOver();
    } else if (event.type === "agent_settled") {
      if (this.#last?.stopReason === "length") this.#finish("length");
      else if (event.aborted) this.#settle.reject(failed("The run was stopped."));
      else if (event.errorMessage) this.#settle.reject(failed(event.errorMessage));
      else this.#finish("stop");
    }
  }

  #say(text: string): void {
    const content = this.#open === "" && this.#content !== "" ? `\n\n${text}` : text;
    this.#open += content;
    this.#onDelta?.({ content });
  }

  #endMessage(message: AssistantMessage): void {
    this.#usage = addUsage(this.#usage, message.usage);
    this.#last = message;
    this.#unfinished = message.content.filter((block) => block.type === "toolCall");
    if (message.stopReason !== "error") this.#content += this.#open;
    else if (this.#onDelta && this.#open !== "") {
      // A stream cannot take text back, so another attempt would say it twice.
      this.#settle.reject(failed(`The model's answer broke off: ${message.errorMessage}`));
      void this.#session.abort();
    }
    this.#open = "";
  }

  /** The client gets its calls together, once tenon's own have ended. */
  #handOver(): void {
    const { waitingIds } = this.#client;
    if (this.#unfinished.length > 0 && this.#unfinished.every(({ id }) => waitingIds.includes(id)))
      this.#finish("tool_calls");
  }

  #finish(finishReason: Reply["finishReason"]): void {
    const calls = (finishReason === "tool_calls" ? this.#unfinished : []).map(({ id, name, arguments: input }) => ({
      id,
      type: "function" as const,
      function: { name, arguments: JSON.stringify(input) },
    }));
    this.#settle.resolve({ content: this.#content, calls, finishReason, usage: this.#usage });
  }
}
