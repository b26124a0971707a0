import type {
  AssistantMessage,
  Message,
  ModelMessage,
  SystemMessage,
  ToolCall,
  ToolDeclaration,
  ToolResultMessage,
  UserMessage,
} from "tenon/plugin-api/messages";
import { asUser } from "tenon/plugin-api/kit/live-entries";
import { messageTokens, textTokens } from "tenon/plugin-api/kit/token-estimate";
import type { Conversation } from "tenon/plugin-api/models";

/** Providers reject blank text, and half of a surrogate pair, in this request and every later one. */
function sendable(message: UserMessage): UserMessage[] {
  const content = message.content
    .filter((block) => block.type !== "text" || block.text.trim() !== "")
    .map((block) => (block.type === "text" ? { ...block, text: block.text.toWellFormed() } : block));
  return content.length > 0 ? [{ ...message, content }] : [];
}

const lostResult = ({ id, name }: ToolCall, timestamp: number): ToolResultMessage => ({
  role: "toolResult",
  toolCallId: id,
  toolName: name,
  content: [{ type: "text", text: "No result was recorded for this call." }],
  isError: true,
  timestamp,
});

export const callsOf = ({ content }: AssistantMessage): ToolCall[] =>
  content.filter((block) => block.type === "toolCall");

/** What the model sees: a pure function of the logged messages, kept up to date one message at a time. */
export class Transcript {
  readonly sections = new Map<string, string>();
  readonly callIds = new Set<string>();
  #system = "";
  #prefixChangedAt = 0;
  #tools: readonly ToolDeclaration[] = [];
  #messages: ModelMessage[] = [];
  /** The messages that announce a change to the prompt. */
  readonly #notes = new Set<ModelMessage>();
  /** The last reply's calls, in call order. Results are logged as they finish, which may be another order. */
  readonly #open = new Map<string, { call: ToolCall; result?: ToolResultMessage }>();
  #answered = 0;
  /** Nothing may come between a call and its result, so these wait. */
  readonly #held: Message[] = [];
  /** The size of the prompt, the tools and the first so many messages. */
  #counted: { tokens: number; messages: number } | undefined;

  get conversation(): Conversation {
    return {
      system: this.#system,
      tools: this.#tools,
      messages: this.#messages,
      prefixChangedAt: this.#prefixChangedAt,
    };
  }

  get unanswered(): ToolCall[] {
    return [...this.#open.values()].filter(({ result }) => !result).map(({ call }) => call);
  }

  get tokens(): number {
    this.#counted ??= { tokens: textTokens(this.#system + JSON.stringify(this.#tools)), messages: 0 };
    for (const message of this.#messages.slice(this.#counted.messages)) this.#counted.tokens += messageTokens(message);
    this.#counted.messages = this.#messages.length;
    return this.#counted.tokens;
  }

  /** Starts again. The ids of calls stay taken. */
  clear(): void {
    this.sections.clear();
    this.#open.clear();
    this.#answered = 0;
    this.#held.length = 0;
    this.#system = "";
    this.#tools = [];
    this.#messages = [];
    this.breakPrefix();
  }

  /** Marks the messages so far as written under another beginning, so their counts and signatures do not hold. */
  breakPrefix(): void {
    // The rebuilt prompt is the latest word, and an older note would seem to overrule it.
    if (this.#notes.size > 0) this.#messages = this.#messages.filter((message) => !this.#notes.has(message));
    this.#notes.clear();
    this.#prefixChangedAt = this.#messages.length;
    this.#system = [...this.sections.values()].join("\n\n");
    this.#counted = undefined;
  }

  add(message: Message): void {
    if (message.role === "toolResult") this.#addResult(message);
    else if (message.role === "assistant") this.#addReply(message);
    else if (this.#open.size > 0) this.#held.push(message);
    else if (message.role === "system") this.#addChange(message);
    else
      this.#messages.push(...sendable(message.role === "user" ? message : asUser(message.content, message.timestamp)));
  }

  /** Of an aborted reply only the text is kept, and of a failed one nothing. */
  #addReply(message: AssistantMessage): void {
    for (const call of this.unanswered) this.#addResult(lostResult(call, message.timestamp));
    if (message.stopReason === "error") return;
    const reply =
      message.stopReason === "aborted"
        ? { ...message, content: message.content.filter((block) => block.type === "text") }
        : message;
    if (!reply.content.some((block) => block.type === "toolCall" || (block.type === "text" && block.text.trim())))
      return;
    this.#messages.push(reply);
    const { totalTokens, output } = reply.usage;
    if (totalTokens > output) this.#counted = { tokens: totalTokens, messages: this.#messages.length };
    for (const call of callsOf(reply)) {
      this.#open.set(call.id, { call });
      this.callIds.add(call.id);
    }
  }

  #addResult(message: ToolResultMessage): void {
    const slot = this.#open.get(message.toolCallId);
    if (!slot || slot.result) return;
    slot.result = message;
    if (++this.#answered < this.#open.size) return;
    this.#answered = 0;
    for (const { result } of this.#open.values()) if (result) this.#messages.push(result);
    this.#open.clear();
    for (const held of this.#held.splice(0)) this.add(held);
  }

  #addChange({ sections = {}, toolsAdded = [], toolsRemoved = [], inline, timestamp }: SystemMessage): void {
    for (const [name, text] of Object.entries(sections)) {
      if (text === null) this.sections.delete(name);
      else this.sections.set(name, text);
    }
    if (inline) {
      const updates = Object.entries(sections).map(([name, text]) => `Its "${name}" section is now:\n${text}`);
      const text = `<system-update>\nThe system prompt has changed.\n${updates.join("\n\n")}\n</system-update>`;
      const note = asUser(text, timestamp);
      this.#notes.add(note);
      this.#messages.push(note);
      return;
    }
    const gone = new Set([...toolsRemoved, ...toolsAdded.map(({ name }) => name)]);
    this.#tools = [...this.#tools.filter(({ name }) => !gone.has(name)), ...toolsAdded];
    this.breakPrefix();
  }
}
