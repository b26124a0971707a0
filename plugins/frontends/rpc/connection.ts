import type { Awaitable, Scope, SettingValues } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import type { Chat } from "tenon/plugin-api/chat";
import type { SessionEvent } from "tenon/plugin-api/events";
import type { RpcCommands } from "tenon/plugin-api/rpc";
import type { Wire } from "./wire.ts";

export type Handlers = {
  readonly [Type in keyof RpcCommands]: (
    connection: Connection,
    args: RpcCommands[Type][0] & { readonly id?: unknown },
  ) => Awaitable<RpcCommands[Type][1]>;
};

/** A client's chat, and what the events of its session have told so far. */
export class Connection {
  readonly chat: Chat;
  readonly wire: Wire;
  /** What the client has set, for each session that it opens. */
  settings: SettingValues = {};
  shells = new AbortController();
  isStreaming = false;
  isCompacting = false;
  isRetrying = false;
  queued = 0;

  constructor(chat: Chat, wire: Wire) {
    this.chat = chat;
    this.wire = wire;
    const follow = (session: Session): void => void session.subscribe((event) => this.#relay(event));
    follow(chat.session);
    chat.onSession(follow);
  }

  get session(): Session {
    return this.chat.session;
  }

  get scope(): Scope {
    return this.session.scope;
  }

  async configure(values: SettingValues): Promise<void> {
    await this.session.configure(values);
    this.settings = { ...this.settings, ...values };
  }

  #relay(event: SessionEvent): void {
    const { type } = event;
    if (type === "agent_start" || type === "agent_settled") this.isStreaming = type === "agent_start";
    if (type === "compaction_start" || type === "compaction_end") this.isCompacting = type === "compaction_start";
    if (type === "auto_retry_start" || type === "auto_retry_end") this.isRetrying = type === "auto_retry_start";
    if (type === "queue_update") this.queued = event.steering.length + event.followUp.length;
    this.wire.emit(event);
  }
}
