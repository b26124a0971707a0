import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Settings, type Scope } from "tenon/plugin-api";
import type { RunResult } from "tenon/plugin-api/agent";
import { Terminal } from "tenon/plugin-api/cli";
import { printable } from "tenon/plugin-api/kit/text";
import { LiveChats, type LiveChat } from "tenon/plugin-api/live";
import { PromptSections } from "tenon/plugin-api/prompt";
import { Redaction } from "tenon/plugin-api/redaction";
import { GatewaySettings, projectOf, type KnownChannel } from "./configuration.ts";
import { Lanes } from "./lanes.ts";
import { Outbox } from "./outbox.ts";
import type { Store } from "./store.ts";

const MAX_WAITING = 100;

const ATTENDED =
  "The user writes from a chat. They see only your messages, as plain text: be brief, and use no Markdown.";
const UNATTENDED = "Nobody attends this session, so you cannot ask anything. Your last message is the result.";

/** What one channel's conversations and errands work with. It outlasts the channel's connections. */
export class Desk {
  readonly name: string;
  readonly channel: KnownChannel;
  readonly scope: Scope;
  readonly store: Store;
  /** Aborts when the gateway stops, or the desk is closed. */
  readonly signal: AbortSignal;
  readonly outbox: Outbox;
  /** Runs of the agent, by conversation. */
  readonly turns = new Lanes();
  readonly #closer = new AbortController();

  constructor(channel: KnownChannel, scope: Scope, store: Store, signal: AbortSignal) {
    this.name = channel.name;
    this.channel = channel;
    this.scope = scope;
    this.store = store;
    this.signal = AbortSignal.any([signal, this.#closer.signal]);
    this.outbox = new Outbox(this.signal, this.log);
  }

  close(): void {
    this.#closer.abort();
  }

  get settings(): NonNullable<typeof GatewaySettings.types> {
    return this.scope.use(Settings).get(GatewaySettings);
  }

  get isFull(): boolean {
    return this.turns.size >= MAX_WAITING;
  }

  readonly log = (text: string): void => {
    this.scope.use(Terminal).stderr.write(`${this.name}: ${printable(this.scope.use(Redaction).redact(text))}\n`);
  };

  /** If the text is for one `reader`, it is dropped should they be revoked before it has gone out. */
  say(conversation: string, text: string, reader?: string): void {
    const mayRead = (): boolean => reader === undefined || this.trusts(reader);
    if (!this.signal.aborted) void this.outbox.send(conversation, this.scope.use(Redaction).redact(text), mayRead);
  }

  trusts(sender: string): boolean {
    return this.channel.kind !== "service" || this.store.peers.find(this.name, sender) !== undefined;
  }

  /** The conversation's lasting session. */
  async open(conversation: string): Promise<LiveChat> {
    const unattended = this.channel.kind === "trigger";
    const key = [projectOf(this.scope), conversation, this.store.recall(this.name, `session ${conversation}`)];
    const hash = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 16);
    return (await this.scope.load(LiveChats)).open(this.scope, {
      door: this.name,
      target: { kind: "named", id: `${this.name}-${hash}` },
      unattended,
      setUp: (scope) =>
        void scope.contribute(PromptSections, "channel", { text: () => (unattended ? UNATTENDED : ATTENDED) }),
    });
  }

  startAfresh(conversation: string): void {
    this.store.remember(this.name, `session ${conversation}`, randomUUID());
  }

  /** Goes to the session, not the chat, so no `/`, `!` or `@` in the text means anything. */
  async prompt({ chat }: LiveChat, text: string, stop: AbortSignal): Promise<RunResult> {
    // Another client, or a job's notice, may have the session. `settled` would also wait for jobs that never end.
    while (chat.session.busy) await sleep(100, undefined, { signal: stop });
    stop.throwIfAborted();
    const interrupt = (): void => void chat.interrupt();
    stop.addEventListener("abort", interrupt);
    return chat.session.prompt(text).finally(() => stop.removeEventListener("abort", interrupt));
  }
}
