import { definePlugin, defineService, defineSetting, explain, Host, Settings, type Scope } from "tenon/plugin-api";
import { LiveChats, LiveOpening, type LiveOptions } from "tenon/plugin-api/live";
import { HeldChat } from "./held-chat.ts";

const Limits = defineSetting<{ readonly idleSeconds: number; readonly maxIdle: number }>("liveChats");
const SWEEP_MS = 1000;

/** Kept in the command's scope, so that the plugin's next copy finds the chats after a reload. */
const Running = defineService<Hub>("live-chats.running");

class Hub implements LiveChats {
  readonly #chats = new Set<HeldChat>();
  readonly #opening = new Map<string, Promise<HeldChat>>();

  async open(scope: Scope, options: LiveOptions): Promise<HeldChat> {
    if (!scope.has(Running)) this.#settleIn(scope);
    const { target } = options;
    if (target?.kind !== "named" && target?.kind !== "existing") return this.#start(scope, options);
    const opening = this.#opening.get(target.id) ?? this.#findOrStart(target.id, scope, options);
    this.#opening.set(target.id, opening);
    const held = await opening.finally(() => this.#opening.delete(target.id));
    if (options.givesWay || held.door === options.door) return held;
    await held.giveUp();
    return this.open(scope, options);
  }

  get(sessionId: string): HeldChat | undefined {
    return this.list().find(({ chat }) => chat.session.log.id === sessionId);
  }

  list(): HeldChat[] {
    return [...this.#chats].filter(({ chat }) => !chat.session.closing.aborted);
  }

  retire(): void {
    for (const held of this.#chats) held.isRetired = true;
  }

  async #findOrStart(id: string, scope: Scope, options: LiveOptions): Promise<HeldChat> {
    const held = [...this.#chats].find(({ chat }) => chat.session.log.id === id);
    if (held?.isRetired && held.isQuiet) await held.closeUnlessNeeded();
    if (held && !held.chat.session.closing.aborted) {
      held.usedAt = Date.now();
      return held;
    }
    // Its lease is free only once it has closed.
    await held?.chat.session.close();
    return this.#start(scope, options);
  }

  async #start(scope: Scope, options: LiveOptions): Promise<HeldChat> {
    const { target, door } = options;
    const own = target?.kind === "named" ? { ...options, target: { ...target, role: target.role ?? door } } : options;
    const held = await HeldChat.open(scope, await scope.transform(LiveOpening, own));
    this.#chats.add(held);
    void held.chat.closed.then(() => this.#chats.delete(held));
    return held;
  }

  #settleIn(scope: Scope): void {
    scope.provide(Running, this);
    const timer = setInterval(() => this.#sweep(scope), SWEEP_MS).unref();
    scope.onDispose(() => clearInterval(timer));
  }

  #sweep(scope: Scope): void {
    const { idleSeconds, maxIdle } = scope.use(Settings).get(Limits);
    const quiet = this.list().filter(({ isQuiet }) => isQuiet);
    for (const [place, held] of quiet.toSorted((a, b) => b.usedAt - a.usedAt).entries()) {
      // Whoever has just opened one gets a moment to use it.
      const allowedMs = held.isRetired || place >= maxIdle ? SWEEP_MS : idleSeconds * 1000;
      if (Date.now() - held.usedAt < allowedMs) continue;
      held.closeUnlessNeeded().catch((error: unknown) => scope.use(Host).warn(explain(error), error));
    }
  }
}

export default definePlugin((ctx) => {
  ctx.provide(LiveChats, ctx.has(Running) ? ctx.use(Running) : new Hub());
});
