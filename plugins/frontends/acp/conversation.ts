import type { ContentBlock } from "@agentclientprotocol/sdk";
import { TenonError, type Scope } from "tenon/plugin-api";
import { ModelChanged, SessionOpened, type Session } from "tenon/plugin-api/agent";
import { ChatLeaving, Chats, type Chat, type ChatOptions } from "tenon/plugin-api/chat";
import { Terminal } from "tenon/plugin-api/cli";
import type { SessionEvent } from "tenon/plugin-api/events";
import { Files } from "tenon/plugin-api/files";
import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { LineOutput } from "tenon/plugin-api/kit/json-lines";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { McpServers, type McpServer } from "tenon/plugin-api/mcp";
import type { UserMessage } from "tenon/plugin-api/messages";
import { Workspace } from "tenon/plugin-api/workspace";
import { ignore, protocolError, type Editor, type Ending, type Option } from "./editor.ts";
import { EditorFiles } from "./files.ts";
import { commandsOf, modelNames, optionsOf, setOption } from "./options.ts";
import { Outbox } from "./outbox.ts";
import { inputOf } from "./prompt.ts";
import { RECEIPT, Transcript, type Receipt } from "./transcript.ts";
import { EditorUi, type Asker } from "./ui.ts";

const ENDED: Ending = { stopReason: "end_turn" };
const CANCELLED: Ending = { stopReason: "cancelled" };

/** One of the editor's sessions: a chat, and the turn that the editor waits for. */
export class Conversation implements Asker {
  readonly outbox: Outbox;
  options: readonly Option[] = [];
  readonly #editor: Editor;
  readonly #servers: ReadonlyMap<string, McpServer>;
  #chat: Chat | undefined;
  #transcript: Transcript | undefined;
  #models: readonly string[] = [];
  #canceller = new AbortController();
  /** Those of the prompts that are not in the log yet. */
  readonly #receipts = new Set<Receipt>();
  readonly #onSettled = new Set<() => void>();
  /** Prompts are sent in the order that they came, however long their images take. */
  #preparing: Promise<unknown> = Promise.resolve();
  #turns = 0;
  #ending = ENDED;
  #failure: string | undefined;
  #hasTitle = false;

  constructor(editor: Editor, servers: ReadonlyMap<string, McpServer>) {
    this.#editor = editor;
    this.#servers = servers;
    this.outbox = new Outbox(editor);
  }

  get chat(): Chat {
    if (this.#chat) return this.#chat;
    throw new TenonError("The session is not open yet.", { code: "session_closed" });
  }

  get cwd(): string {
    return this.#chat?.session.scope.use(Workspace).cwd ?? "/";
  }

  async start(scope: Scope, session: NonNullable<ChatOptions["session"]>): Promise<void> {
    const ui = new EditorUi(this.#editor, this.outbox, this);
    this.#chat = await (await scope.load(Chats)).start(scope, { ui, session, setUp: (own) => this.#setUp(own) });
    this.#models = await modelNames(this.chat.session);
    this.options = await optionsOf(this.chat.session, this.#models);
    await this.#listCommands();
  }

  /** Resolves when the model has stopped. Background jobs go on, and may start a turn of their own. */
  async prompt(blocks: readonly ContentBlock[], receipt?: Receipt): Promise<Ending> {
    const { signal } = this.#canceller;
    if (this.#turns++ === 0 && !this.chat.session.busy) this.#begin();
    if (receipt) this.#receipts.add(receipt);
    let refusal: Ending | undefined;
    try {
      const input = this.#preparing.then(() => inputOf(blocks, this.chat.session.scope, signal));
      this.#preparing = input.catch(ignore);
      const prepared = await input;
      signal.throwIfAborted();
      if ((await this.chat.send(prepared)) !== "handled" || this.#turns === 1) await this.#runEnded();
      if (textOf(prepared).startsWith("/") && !this.chat.session.closing.aborted) await this.#refreshOptions();
    } catch (error) {
      refusal = { stopReason: "error", error: protocolError(error) };
    }
    if (receipt) this.#receipts.delete(receipt);
    const ending = signal.aborted ? CANCELLED : (refusal ?? this.#ending);
    this.#turns--;
    if (!this.#restIfDone(ending) && refusal && ending.stopReason === "error" && receipt)
      this.outbox.add({ sessionUpdate: "notice", severity: "error", title: ending.error.message });
    this.outbox.flush();
    return ending;
  }

  async cancel(): Promise<void> {
    this.#canceller.abort();
    this.#canceller = new AbortController();
    await this.chat.interrupt();
  }

  async set(id: string, value: unknown): Promise<readonly Option[]> {
    await setOption(this.chat.session, id, value);
    await this.#refreshOptions();
    this.outbox.flush();
    return this.options;
  }

  async close(): Promise<void> {
    this.#canceller.abort();
    await this.#chat?.close();
  }

  shows(callId: string): boolean {
    return this.#transcript?.open.has(callId) === true;
  }

  async waitFor<T>(dialog: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#isWorking) this.outbox.add({ sessionUpdate: "state", state: "requires_action" });
    const answer = await dialog(this.#canceller.signal);
    if (this.#isWorking) this.outbox.add({ sessionUpdate: "state", state: "running" });
    return answer;
  }

  isReported(text: string): boolean {
    return this.#turns > 0 && text === this.#failure;
  }

  statusChanged(): void {
    if (this.#chat) this.#refreshOptions().catch(ignore);
  }

  get #isWorking(): boolean {
    return this.#turns > 0 || this.chat.session.busy;
  }

  async #setUp(scope: Scope): Promise<void> {
    const { buffers } = this.#editor;
    if (buffers) scope.provide(Files, new EditorFiles(await scope.load(Files), buffers, scope.use(Workspace).roots));
    for (const [name, server] of this.#servers) scope.contribute(McpServers, name, server);
    new LineOutput(scope.use(Terminal)).pace(scope);
    scope.on(ModelChanged, () => this.statusChanged());
    scope.on(ChatLeaving, () => ({
      reason: "The editor chooses the session.",
      remedy: "Start a new one there, or open one from its history.",
    }));
    // Ahead of the chat's own listener, which shows a failure that the turn reports too. Later ones are threads.
    const undo = scope.on(SessionOpened, (session) => {
      undo();
      this.#follow(session);
    });
  }

  #follow(session: Session): void {
    const transcript = (this.#transcript = new Transcript(session));
    this.#hasTitle = session.log.name !== undefined || session.conversation.messages.length > 0;
    session.subscribe((event) => {
      for (const update of transcript.updatesFor(event)) this.outbox.add(update);
      this.#track(event, session);
    });
    // After a reload.
    if (this.#chat) this.#listCommands(session).catch(ignore);
  }

  #track(event: SessionEvent, session: Session): void {
    if (event.type === "agent_start" && this.#turns === 0) this.#begin();
    if (event.type === "session_info_changed") this.#hasTitle = true;
    if (event.type === "message_end" && event.message.role === "user") this.#recorded(event.message, session);
    if (event.type === "message_end" && event.message.role === "assistant")
      this.#ending = event.message.stopReason === "length" ? { stopReason: "max_tokens" } : ENDED;
    if (event.type !== "agent_settled") return;
    this.#failure = event.errorMessage;
    if (event.aborted) this.#ending = CANCELLED;
    else if (event.errorMessage) this.#ending = { stopReason: "error", error: protocolError(event.errorMessage) };
    for (const update of this.#transcript?.abandon() ?? []) this.outbox.add(update);
    for (const resolve of this.#onSettled) resolve();
    this.#onSettled.clear();
    this.#restIfDone(this.#ending);
  }

  #recorded({ content }: UserMessage, session: Session): void {
    const [receipt] = this.#receipts;
    if (receipt && this.#receipts.delete(receipt))
      session.append({ type: "custom", customType: RECEIPT, data: receipt });
    if (this.#hasTitle) return;
    this.#hasTitle = true;
    const title = oneLine(withoutAttachments(textOf(content)), 80);
    if (title) this.outbox.add({ sessionUpdate: "session_info_update", title });
  }

  #begin(): void {
    this.#ending = ENDED;
    this.outbox.add({ sessionUpdate: "state", state: "running" });
  }

  #restIfDone(ending: Ending): boolean {
    if (this.#isWorking) return false;
    this.outbox.add({ sessionUpdate: "state", state: "idle", ending });
    return true;
  }

  async #runEnded(): Promise<void> {
    const { session } = this.chat;
    // `settled` alone would wait for background jobs too, and exclusive work ends with no event.
    while (session.busy)
      await Promise.race([session.settled(), new Promise<void>((resolve) => this.#onSettled.add(resolve))]);
  }

  async #listCommands(session = this.chat.session): Promise<void> {
    this.outbox.add({ sessionUpdate: "commands", commands: await commandsOf(session) });
  }

  async #refreshOptions(): Promise<void> {
    const options = await optionsOf(this.chat.session, this.#models);
    if (JSON.stringify(options) === JSON.stringify(this.options)) return;
    this.options = options;
    this.outbox.add({ sessionUpdate: "options", options });
  }
}
