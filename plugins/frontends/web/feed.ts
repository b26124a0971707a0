import { explain, Host, type Scope } from "tenon/plugin-api";
import type { Input } from "tenon/plugin-api/agent";
import type { EventStream } from "tenon/plugin-api/kit/http-routes";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { costOf } from "tenon/plugin-api/kit/usage";
import type { LiveChat, LiveEvent } from "tenon/plugin-api/live";
import { cleaned, itemOf, pageOf } from "./items.ts";
import { titleOf } from "./sessions.ts";
import { Transcript, type Block, type Change } from "./transcript.ts";
import type { ChatState, Facts, Update } from "./wire.ts";

/** What changes within this time goes out as one. */
const FLUSH_MS = 25;
/** Long enough for a page to load again. */
const LINGER_MS = 1000;

/** Follows a live chat for as long as it is open, and keeps any number of pages up with it. */
export class Feed {
  readonly live: LiveChat;
  transcript!: Transcript;
  /** It was opened only to be read, so a terminal should get it back as soon as the pages have left. */
  isOnlyRead = false;
  readonly #host: Host;
  readonly #streams = new Set<EventStream>();
  readonly #unwatch: () => void;
  /** Drawing an item may load a plugin, and updates must not overtake each other. */
  #sending = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #queued: Pick<Facts, "steering" | "followUp"> = { steering: [], followUp: [] };
  #phase: string | undefined;
  #cost = 0;
  /** How many inputs have been submitted and not yet accepted or run. */
  #commands = 0;
  #sentState = "";

  constructor(live: LiveChat) {
    this.live = live;
    this.#host = this.scope.use(Host);
    this.#load();
    this.#unwatch = live.watch((event) => this.#onEvent(event), { keepsOpen: false });
  }

  get scope(): Scope {
    return this.live.chat.session.scope;
  }

  /** The chat stays open until the stream ends. */
  attach(stream: EventStream): void {
    if (stream.ended.aborted) return;
    const release = this.live.watch(() => {});
    stream.ended.addEventListener("abort", () => {
      this.#streams.delete(stream);
      release();
      setTimeout(() => this.#letGo(), LINGER_MS).unref();
    });
    this.#flush();
    this.#streams.add(stream);
    this.#reset([stream]);
  }

  /** Does not wait, since a command may wait for an answer from the same page. */
  submit(input: Input, followUp: boolean): void {
    this.isOnlyRead = false;
    this.#commands++;
    this.touch();
    void this.live.chat.submit(input, { followUp }).finally(() => {
      this.#commands--;
      this.touch();
    });
  }

  /** Its pages connect again. */
  close(): void {
    this.#unwatch();
    for (const stream of this.#streams) stream.end();
  }

  touch(): void {
    this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS).unref();
  }

  #letGo(): void {
    if (this.isOnlyRead && !this.live.chat.session.closing.aborted)
      this.live.closeUnlessNeeded().catch((error: unknown) => this.#host.warn(explain(error), error));
  }

  #load(): void {
    const { log, busy } = this.live.chat.session;
    // The user still sees what a compaction took from the model.
    const tree = log.entries.some(({ type }) => type === "compaction") ? log.tree() : undefined;
    const path = tree ? pathTo(tree, log.entries.at(-1)?.id ?? null) : log.entries;
    this.transcript = new Transcript(path, { isRunning: busy });
    this.#cost = (tree ?? path).reduce((sum, entry) => sum + costOf(entry), 0);
  }

  #onEvent(event: LiveEvent): void {
    switch (event.type) {
      case "chat_closed":
        return this.close();
      case "session_opened":
      case "head_moved":
        this.#load();
        return this.#reset([...this.#streams]);
      case "draft_set":
      case "copied": {
        const { type, text } = event;
        return this.#send([...this.#streams], async () => [{ type, text }]);
      }
      case "view_shown":
        this.transcript.show(event.view);
        break;
      case "dialog_opened":
      case "dialog_closed":
      case "view_placed":
      case "title_set":
        break;
      default:
        this.#count(event);
        this.transcript.handle(event);
    }
    this.touch();
  }

  #count(event: LiveEvent): void {
    if (event.type === "agent_start") this.isOnlyRead = false;
    if (event.type === "queue_update") this.#queued = { steering: event.steering, followUp: event.followUp };
    if (event.type === "entry_appended") this.#cost += costOf(event.entry);
    if (event.type === "message_end" && event.message.role === "assistant")
      this.#cost += event.message.usage.cost.total;
    if (event.type === "compaction_start") this.#phase = "Compacting";
    if (event.type === "message_update" && event.assistantMessageEvent.type === "toolcall_start")
      this.#phase = `Preparing ${event.assistantMessageEvent.toolName}`;
    if (["message_end", "compaction_end", "agent_settled"].includes(event.type)) this.#phase = undefined;
  }

  #state(): ChatState {
    const { chat, dialogs, placed } = this.live;
    const { log, model, contextTokens, busy } = chat.session;
    const facts: Facts = {
      ...this.#queued,
      model: model.id,
      thinking: model.reasoning ? model.thinkingLevel : undefined,
      contextUsed: contextTokens / model.contextWindow,
      cost: this.#cost,
      isBusy: busy || this.#commands > 0,
      phase: this.#phase,
      dialog: dialogs[0],
      placed,
    };
    const first = this.transcript.blocks.find((block) => block.kind === "prompt");
    return cleaned({ id: log.id, title: titleOf(log.name, first?.message), facts });
  }

  #reset(streams: readonly EventStream[]): void {
    const [{ epoch, blocks }, state] = [this.transcript, this.#state()];
    this.#sentState = "";
    this.#send(streams, async () => [{ type: "reset", epoch, state, ...(await pageOf(blocks, this.scope)) }]);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const changes = [...this.transcript.changes];
    this.transcript.changes.clear();
    if (this.#streams.size === 0 || this.live.chat.session.closing.aborted) return;
    const state = this.#state();
    const text = JSON.stringify(state);
    const rest: Update[] = text === this.#sentState ? [] : [{ type: "state", state }];
    this.#sentState = text;
    this.#send([...this.#streams], async () => [
      ...(await Promise.all(changes.map(([block, change]) => this.#updateOf(block, change)))),
      ...rest,
    ]);
  }

  async #updateOf(block: Block, change: Change): Promise<Update> {
    const { id } = block;
    if (change === "dropped") return { type: "drop", id };
    if (change !== "whole" && "text" in block) return { type: "text", id, at: change, text: block.text.slice(change) };
    return { type: "item", item: await itemOf(block, this.scope) };
  }

  #send(streams: readonly EventStream[], draw: () => Promise<Update[]>): void {
    const deliver = (updates: Update[]): void => {
      if (updates.length === 0) return;
      const data = JSON.stringify(updates);
      for (const stream of streams) stream.send(data);
    };
    this.#sending = this.#sending.then(draw).then(deliver, (error: unknown) => {
      if (!this.live.chat.session.closing.aborted)
        this.#host.warn(`The web UI could not draw a session: ${explain(error)}`, error);
      for (const stream of streams) stream.end();
    });
  }
}
