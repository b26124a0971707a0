// Paired senders, and strangers' requests to become one.
import { randomBytes } from "node:crypto";
import type { ChannelMessage } from "tenon/plugin-api/channels";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Database } from "tenon/plugin-api/storage";

const CODE = /^[\da-f]{8}$/;
const CODE_LIFE_MS = 600_000;
const MAX_TRIES = 5;
const MAX_REQUESTS = 10;

interface Someone {
  readonly channel: string;
  readonly sender: string;
  readonly name: string | null;
  /** Their direct conversation, once they have written. */
  readonly conversation: string | null;
}

export type Peer = Someone & { readonly at: number };

export type PairingRequest = Someone & { readonly code: string; readonly tries: number; readonly expires: number };

export class Peers {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  all(): Peer[] {
    return this.#db.prepare<[], Peer>("SELECT * FROM peers ORDER BY channel, at").all();
  }

  /** Read each time, since another process approves and revokes. */
  find(channel: string, sender: string): Peer | undefined {
    return this.#db
      .prepare<string[], Peer>("SELECT * FROM peers WHERE channel = ? AND sender = ?")
      .get(channel, sender);
  }

  pending(): PairingRequest[] {
    const text = "SELECT * FROM requests WHERE expires > ? ORDER BY expires";
    return this.#db.prepare<[number], PairingRequest>(text).all(Date.now());
  }

  pair({ channel, sender, name, conversation }: Someone): void {
    this.#db.prepare("REPLACE INTO peers VALUES (?, ?, ?, ?, ?)").run(channel, sender, name, conversation, Date.now());
    this.#db.prepare("DELETE FROM requests WHERE channel = ? AND sender = ?").run(channel, sender);
  }

  /** Notes where a paired sender's direct messages come from. */
  locate(channel: string, { sender, conversation }: ChannelMessage): void {
    const text = "UPDATE peers SET conversation = ? WHERE channel = ? AND sender = ?";
    this.#db.prepare(text).run(conversation, channel, sender);
  }

  revoke(channel: string, sender: string): boolean {
    return this.#db.prepare("DELETE FROM peers WHERE channel = ? AND sender = ?").run(channel, sender).changes > 0;
  }

  /** Takes a stranger's direct message: the first opens a request, and its code pairs them. The rest come to nothing. */
  knock(channel: string, message: ChannelMessage): PairingRequest | "paired" | undefined {
    const requests = this.pending().filter((request) => request.channel === channel);
    const own = requests.find(({ sender }) => sender === message.sender);
    if (own) return this.#redeem(own, message.text.trim().toLowerCase());
    return requests.length < MAX_REQUESTS ? this.#open(channel, message) : undefined;
  }

  #redeem(request: PairingRequest, guess: string): "paired" | undefined {
    if (!CODE.test(guess) || request.tries >= MAX_TRIES) return undefined;
    if (guess === request.code) {
      this.pair(request);
      return "paired";
    }
    const text = "UPDATE requests SET tries = tries + 1 WHERE channel = ? AND sender = ?";
    this.#db.prepare(text).run(request.channel, request.sender);
    return undefined;
  }

  #open(channel: string, { sender, senderName, conversation }: ChannelMessage): PairingRequest {
    const name = senderName ? oneLine(senderName, 60) : null;
    const code = randomBytes(4).toString("hex");
    const request = { channel, sender, name, conversation, code, tries: 0, expires: Date.now() + CODE_LIFE_MS };
    this.#db.prepare("DELETE FROM requests WHERE expires <= ?").run(Date.now());
    this.#db
      .prepare("REPLACE INTO requests VALUES (@channel, @sender, @name, @conversation, @code, @tries, @expires)")
      .run(request);
    return request;
  }
}
