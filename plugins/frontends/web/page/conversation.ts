// The page's copy of one session, kept up from the server and fetched again after any break.
import { useEffect, useState } from "preact/hooks";
import type { ChatState, Item, ItemPage, Update } from "../wire.ts";
import { ApiError, call, listen, sessionPath } from "./api.ts";
import { attempt, chatLink, toast } from "./hooks.ts";

const MAX_RETRY_MS = 4000;
/** While the user follows the end, no more than this many items stay on the page. */
const MAX_KEPT = 400;

export class Conversation {
  items: Item[] = [];
  hasEarlier = false;
  epoch = "";
  state: ChatState | undefined;
  /** Why there is no connection. */
  problem: string | undefined;
  isMissing = false;
  onChange = (): void => {};
  /** Text for the draft, until the composer takes it. After a /fork, that is a new composer. */
  readonly drafts: string[] = [];
  /** A command such as /fork changes it. */
  id: string;
  #connection = new AbortController();
  #sending: Promise<unknown> = Promise.resolve();

  constructor(id: string) {
    this.id = id;
  }

  get path(): string {
    return sessionPath(this.id);
  }

  connect(): void {
    this.disconnect();
    this.#connection = new AbortController();
    void this.#follow(this.#connection.signal);
  }

  disconnect(): void {
    this.#connection.abort();
  }

  /** Inputs arrive in the order typed, however long their images take. */
  send(text: string, more: { images?: string[]; followUp?: boolean } = {}): Promise<unknown> {
    const sent = this.#sending.then(() => call(`POST ${this.path}/input`, { text, ...more }));
    this.#sending = sent.catch(() => {});
    return sent;
  }

  async loadEarlier(): Promise<void> {
    const [first, epoch] = [this.items[0]?.id, this.epoch];
    const page = await call<ItemPage>(`GET ${this.path}/items?before=${first}`);
    if (this.items[0]?.id !== first || this.epoch !== epoch) return;
    this.items = [...page.items, ...this.items];
    this.hasEarlier = page.hasEarlier;
    this.onChange();
  }

  trim(): void {
    if (this.items.length <= MAX_KEPT) return;
    this.items = this.items.slice(-MAX_KEPT / 2);
    this.hasEarlier = true;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    let waitMs = 250;
    const take = (updates: Update[]): void => {
      [waitMs, this.problem] = [250, undefined];
      for (const update of updates) this.#apply(update);
      this.onChange();
    };
    while (!signal.aborted && !this.isMissing) {
      await listen(`${this.path}/events`, signal, take).catch((error: unknown) => {
        if (signal.aborted) return;
        this.isMissing = error instanceof ApiError && error.status === 404;
        this.problem = error instanceof ApiError ? error.message : "The connection was lost.";
        this.onChange();
      });
      await new Promise((resolve) => setTimeout(resolve, waitMs));
      waitMs = Math.min(waitMs * 2, MAX_RETRY_MS);
    }
  }

  #apply(update: Update): void {
    if (update.type === "reset") this.#reset(update);
    if (update.type === "state") this.state = update.state;
    if (update.type === "item") this.#put(update.item);
    if (update.type === "drop") this.items = this.items.filter(({ id }) => id !== update.id);
    if (update.type === "draft_set") this.drafts.push(update.text);
    if (update.type === "copied") copy(update.text);
    if (update.type !== "text") return;
    const item = this.items.findLast(({ id }) => id === update.id);
    if (item && "text" in item) this.#put({ ...item, text: item.text.slice(0, update.at) + update.text });
  }

  #put(item: Item): void {
    const at = this.items.findLastIndex(({ id }) => id <= item.id);
    if (this.items[at]?.id === item.id) this.items[at] = item;
    else if (at >= 0 || !this.hasEarlier) this.items.splice(at + 1, 0, item);
  }

  /** Earlier items that the user has scrolled to stay, if they still join up with these. */
  #reset({ epoch, state, items, hasEarlier }: Extract<Update, { type: "reset" }>): void {
    const joint = epoch === this.epoch ? this.items.findIndex(({ id }) => id === items[0]?.id) : -1;
    this.items = [...this.items.slice(0, Math.max(0, joint)), ...items];
    if (joint <= 0) this.hasEarlier = hasEarlier;
    if (state.id !== this.id && location.hash === chatLink(this.id)) location.replace(chatLink(state.id));
    [this.epoch, this.state, this.id] = [epoch, state, state.id];
  }
}

export function copy(text: string): void {
  const write = async (): Promise<void> => {
    if (!isSecureContext) throw new Error("The browser lets a page copy only over HTTPS or on this machine.");
    await navigator.clipboard.writeText(text);
    toast("Copied");
  };
  attempt(write());
}

/** A page that is out of sight lets go of an idle session, since a browser has only six connections to a server. */
export function useConversation(conversation: Conversation): void {
  const [, setVersion] = useState(0);
  useEffect(() => {
    const isNeeded = (): boolean => !document.hidden || conversation.state?.facts?.isBusy !== false;
    const onVisibility = (): void => (document.hidden ? conversation.onChange() : conversation.connect());
    conversation.onChange = () => {
      setVersion((version) => version + 1);
      if (!isNeeded()) conversation.disconnect();
    };
    conversation.connect();
    document.addEventListener("visibilitychange", onVisibility);
    return () => {
      document.removeEventListener("visibilitychange", onVisibility);
      conversation.disconnect();
    };
  }, [conversation]);
}
