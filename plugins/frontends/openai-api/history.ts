// A client sends its whole conversation each time. This finds the part that a session has, and brings in the rest.
import type { Session } from "tenon/plugin-api/agent";
import type { Entry } from "tenon/plugin-api/sessions";
import type { ClientSide } from "./client-side.ts";
import { blocksOf, digestAfter, importMessages, isInstruction, type ClientMessage } from "./request.ts";

const MARK = "api_exchange";
export const CONTINUE_NOTICE = "api_continue";

export class History {
  readonly #messages: readonly ClientMessage[];
  /** For each message, the digest of the conversation up to it. */
  readonly #digests: string[] = [];

  constructor(messages: readonly ClientMessage[]) {
    this.#messages = messages.filter((message) => !isInstruction(message));
    for (const message of this.#messages) this.#digests.push(digestAfter(this.#digests.at(-1) ?? "", message));
  }

  /** The digest up to the last reply, if there is one. */
  get known(): string | undefined {
    return this.#digests[this.#lastReply];
  }

  get #lastReply(): number {
    return this.#messages.findLastIndex(({ role }) => role === "assistant");
  }

  get digest(): string {
    return this.#digests.at(-1) ?? "";
  }

  digestWith(reply: ClientMessage): string {
    return digestAfter(this.digest, reply);
  }

  /** Whether it has results for calls that wait, and has not changed what came before them. */
  answers({ waitingIds, asked }: ClientSide): boolean {
    if ((this.#digests[this.#lastReply - 1] ?? asked) !== asked) return false;
    return this.#messages.slice(this.#lastReply + 1).some(({ tool_call_id: id = "" }) => waitingIds.includes(id));
  }

  /** Does all that can fail, and returns the function that sets the session going. */
  async prepare(session: Session, client: ClientSide): Promise<() => void> {
    const { scope } = session;
    const last = this.#messages.at(-1);
    const prompt = last?.role === "user" ? await blocksOf(last, scope) : undefined;
    const end = prompt ? -1 : undefined;
    if (this.answers(client)) {
      return () => {
        if (prompt) session.steer(prompt);
        client.deliver(this.#messages.slice(this.#lastReply + 1));
      };
    }
    if (client.waitingIds.length > 0) await session.abort();
    const shared = this.known === undefined ? undefined : this.#findShared(session);
    const unseen = await importMessages(this.#messages.slice(shared?.count ?? 0, end), scope);
    return () => {
      if (shared && shared.entryId !== (session.log.entries.at(-1)?.id ?? null)) session.moveTo(shared.entryId);
      for (const message of unseen) session.append({ type: "message", message });
      if (prompt) session.followUp(prompt);
      else session.tell({ customType: CONTINUE_NOTICE, content: "" }, { wake: true });
    };
  }

  /** How many messages the session already has, and the entry at which they end. */
  #findShared({ log }: Session): { readonly count: number; readonly entryId: string | null } {
    const markOf = (entry: Entry | undefined): unknown =>
      entry?.type === "custom" && entry.customType === MARK && entry.data;
    const head = log.entries.at(-1);
    const entries = head && markOf(head) === this.known ? [head] : log.tree();
    const marks = new Map(entries.map((entry) => [markOf(entry), entry.id]));
    const index = this.#digests.findLastIndex((digest) => marks.has(digest));
    return { count: index + 1, entryId: marks.get(this.#digests[index]) ?? null };
  }
}

/** Records that the client's conversation with this digest ends here. */
export function mark(session: Session, digest: string): void {
  session.append({ type: "custom", customType: MARK, data: digest });
}
