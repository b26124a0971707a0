// Keeps one channel connected, in one process at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { explain, UsageError, type Scope } from "tenon/plugin-api";
import type { Channel, ChannelLink } from "tenon/plugin-api/channels";
import { Storage } from "tenon/plugin-api/storage";
import { gatewayFile, projectOf } from "./configuration.ts";
import type { Desk } from "./desk.ts";
import { Errands } from "./errands.ts";
import { Reception } from "./reception.ts";

const MAX_DELAY_MS = 60_000;

/** What `gateway status` says of the process that holds a channel's lock. */
export interface Holder {
  readonly pid: number;
  readonly project: string;
  /** The outlet's label, or what keeps it from connecting. */
  readonly detail: string;
}

export const HOLDER = "gateway holder";

const tryLock = (scope: Scope, channel: string): (() => void) | undefined =>
  scope.use(Storage).tryLock(gatewayFile(scope, `${encodeURIComponent(channel)}.lock`));

export function isLocked(scope: Scope, channel: string): boolean {
  const release = tryLock(scope, channel);
  release?.();
  return !release;
}

async function waitForLock({ scope, name, channel, signal, log }: Desk): Promise<() => void> {
  for (let tries = 0; ; tries++) {
    const release = channel.kind === "terminal" ? () => {} : tryLock(scope, name);
    if (release) return release;
    if (tries === 0) log("Another gateway runs this channel, so this one stands by. See `tenon gateway status`.");
    await sleep(1000, undefined, { signal });
  }
}

export class Supervisor {
  readonly #desk: Desk;
  readonly #reception: Reception;
  readonly #errands: Errands;
  readonly #onReady: () => void;

  constructor(desk: Desk, desks: ReadonlyMap<string, Desk>, onReady: () => void) {
    this.#desk = desk;
    this.#reception = new Reception(desk);
    this.#errands = new Errands(desk, desks);
    this.#onReady = onReady;
  }

  /** Ends when the gateway stops or the channel's input does. Rejects if the channel cannot work as it is set up. */
  async run(): Promise<void> {
    const { name, channel, store, turns, outbox } = this.#desk;
    const release = await waitForLock(this.#desk);
    const { conversations } = this.#reception;
    try {
      this.#announce("connecting");
      const implementation = await channel.entry.load();
      for (const { work, canRun } of store.unfinished(name)) {
        if ("sender" in work) this.#reception.recover(work, canRun);
        else this.#errands.recover(work, canRun);
      }
      await this.#stayConnected(implementation);
      for (const conversation of conversations.values()) conversation.desert();
      await turns.idle();
      await outbox.idle();
    } finally {
      this.#desk.close();
      await turns.idle();
      for (const conversation of conversations.values()) conversation.release();
      release();
    }
  }

  async #stayConnected(channel: Channel): Promise<void> {
    const { signal, log } = this.#desk;
    for (let delay = 1000; ; delay = Math.min(delay * 2, MAX_DELAY_MS)) {
      const startedAt = Date.now();
      try {
        return await this.#connect(channel);
      } catch (error) {
        if (signal.aborted || error instanceof UsageError) throw error;
        if (Date.now() - startedAt > MAX_DELAY_MS) delay = 1000;
        this.#desk.outbox.outlet = undefined;
        this.#announce("reconnecting");
        log(`${explain(error)}\nTrying again in ${delay / 1000} s.`);
      }
      await sleep(delay, undefined, { signal });
    }
  }

  async #connect(channel: Channel): Promise<void> {
    const { name, store, outbox, log } = this.#desk;
    const [scope, ended] = [this.#desk.scope.child(), new AbortController()];
    const signal = AbortSignal.any([this.#desk.signal, ended.signal]);
    const link: ChannelLink = {
      scope,
      signal,
      credentials: this.#desk.channel.credentials,
      log,
      ready: (outlet) => {
        // An SDK may finish connecting after it was told to stop.
        if (signal.aborted) return;
        if ("send" in outlet) outbox.outlet = outlet;
        this.#announce(outlet.label);
        log(`Ready: ${outlet.label}`);
        this.#onReady();
      },
      receive: (message) => {
        if (!signal.aborted) store.atomically(() => this.#reception.receive(message));
      },
      submit: (errand) => this.#errands.submit(errand),
      recall: (key) => store.recall(name, key),
      remember: (key, value) => store.remember(name, key, value),
    };
    try {
      await channel.run(link);
    } finally {
      ended.abort();
      await scope.dispose();
    }
  }

  #announce(detail: string): void {
    const { name, scope, store } = this.#desk;
    store.remember(
      name,
      HOLDER,
      JSON.stringify({ pid: process.pid, project: projectOf(scope), detail } satisfies Holder),
    );
  }
}
