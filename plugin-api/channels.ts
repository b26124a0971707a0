// Ways into the gateway. A channel only carries text: pairing, sessions, approvals and retries are the gateway's.
import type { Scope } from "./scope.ts";
import { definePoint } from "./tokens.ts";
import type { Ui } from "./ui.ts";

/** The sender and the conversation on a channel that only the owner reaches. */
export const OWNER = "owner";

export interface ChannelMessage {
  /** Unique in its conversation, and the same if the service delivers the message again. */
  readonly id: string;
  /** Where replies go. Each has a session of its own. */
  readonly conversation: string;
  /** The service's id for the account, which its user cannot choose. */
  readonly sender: string;
  readonly senderName?: string | undefined;
  /** The id of the group, if it is not a direct message. Pass on only those that address the bot. */
  readonly group?: string | undefined;
  /** Without the mention of the bot. It is empty for a picture or a file. */
  readonly text: string;
}

/** A paired sender's direct conversation. A channel that has only its owner needs no `to`. */
export interface Recipient {
  readonly channel: string;
  readonly to?: string | undefined;
}

/** A prompt that nobody attends, so what needs approval is refused. */
export interface Errand extends Pick<ChannelMessage, "id" | "conversation" | "text"> {
  /** Who is sent the failure, or the reply unless it is only `HEARTBEAT_OK`. */
  readonly deliver?: Recipient | undefined;
}

export interface Outlet {
  /** For the user: the bot's name, or an address. */
  readonly label: string;
  /** Of one message, in UTF-16 units, once it is escaped. */
  readonly maxLength?: number;
  /** Makes a text show as it is written. */
  readonly escape?: (text: string) => string;
  /** Must notify nobody by mention and fetch no link's preview. It is tried again if it rejects. */
  send(conversation: string, text: string): Promise<unknown>;
  /** Called every few seconds while the agent works. */
  typing?(conversation: string): Promise<unknown>;
}

export type ChannelCredentials = Readonly<Record<string, string>>;

/** One connection's hold on the gateway. */
export interface ChannelLink {
  /** Both end with the connection. */
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly credentials: ChannelCredentials;
  /** Call it once connected. A channel that sends nothing gives only a label. */
  ready(outlet: Outlet | Pick<Outlet, "label">): void;
  /** When it returns, the message is stored or turned away, so the service can be told that it arrived. */
  receive(message: ChannelMessage): void;
  /**
   * Stores the errand and returns the promise of its reply, or nothing if it has run before. Throws at once if
   * too many wait (`gateway_busy`), or if `deliver` cannot be reached (`bad_recipient`).
   */
  submit(errand: Errand): Promise<string> | undefined;
  /** Small values that outlast a restart. */
  recall(key: string): string | undefined;
  remember(key: string, value: string): void;
  /** Tells whoever runs the gateway. */
  readonly log: (text: string) => void;
}

export interface ChannelData {
  readonly description?: string;
  /**
   * Anyone can write to a `service` (the default), so senders must be paired. Only the owner reaches a `local` channel.
   * A `terminal` one is local too, and the gateway ends with it. A `trigger` only submits errands.
   */
  readonly kind?: "service" | "local" | "terminal" | "trigger";
  /**
   * By variable, what to call each. A channel runs once it has them all; one without any runs when it is named.
   * Commands never get a variable that is named `TENON_*_TOKEN` or `TENON_*_SECRET`.
   */
  readonly credentials?: Readonly<Record<string, string>>;
  /** The routes and sockets that `listenFor` serves on the channel's own port, such as `GET /chat` and `/chat/socket`. */
  readonly routes?: readonly string[];
}

export interface Channel extends ChannelData {
  /** Lasts until the link's signal aborts. After a rejection it is called again, unless that is a `UsageError`. */
  run(link: ChannelLink): Promise<void>;
  /** For `onboard channel`: where the credentials come from. */
  readonly guide?: string;
  /** Gets them, in place of asking for each. All that it returns is stored. */
  signIn?(scope: Scope, ui: Ui): Promise<ChannelCredentials | undefined>;
}

export const Channels = definePoint<Channel, ChannelData>("channels");
