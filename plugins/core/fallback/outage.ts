import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, explain, Host, Settings } from "tenon/plugin-api";
import type { FailedRequest, Session } from "tenon/plugin-api/agent";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Models, type Model } from "tenon/plugin-api/models";

const MaxResetWait = defineSetting<number>("maxResetWaitMs");

/** A limit that is still there after this many resets is not going to lift. */
const MAX_WAITS = 2;

/** One session's failed accounts, from the first failure until a reply succeeds. */
export class Outage {
  readonly #session: Session;
  readonly #failed = new Map<string, { readonly model: Model; readonly resetsAt: number }>();
  #stalledAt: number | undefined;
  #waits = 0;

  constructor(session: Session, onEnd: () => void) {
    this.#session = session;
    const unsubscribe = session.subscribe((event) => {
      if (event.type !== "turn_end" || ["error", "aborted"].includes(event.message.stopReason)) return;
      unsubscribe();
      onEnd();
      if (this.#stalledAt !== undefined)
        session.emit({ type: "provider_recovered", since: this.#stalledAt, model: fullName(session.model) });
    });
  }

  /** Resolves to whether the request is worth making again. */
  async handle({ error, signal }: FailedRequest): Promise<boolean> {
    const session = this.#session;
    const { model } = session;
    this.#failed.set(model.provider, { model, resetsAt: Date.now() + (error.retryAfterMs ?? Infinity) });
    const next = await this.#nextModel();
    if (next) return this.#switchTo(next, error.message);

    const [soonest] = [...this.#failed.values()].toSorted((a, b) => a.resetsAt - b.resetsAt);
    const deadline = Date.now() + session.scope.use(Settings).get(MaxResetWait);
    const awaited = soonest && soonest.resetsAt <= deadline && this.#waits++ < MAX_WAITS ? soonest : undefined;
    this.#stalledAt ??= Date.now();
    session.emit({
      type: "provider_stalled",
      at: Date.now(),
      model: fullName(model),
      errorMessage: error.message,
      reason: error.status === 401 || error.status === 403 ? "auth" : "quota",
      ...(awaited && { resumesAt: awaited.resetsAt }),
    });
    if (!awaited) {
      // The next prompt may come after the user has mended any of the accounts.
      this.#failed.clear();
      return false;
    }
    await sleep(Math.max(0, awaited.resetsAt - Date.now()), undefined, { signal }).catch(() => {});
    return awaited.model === model || this.#switchTo(awaited.model, error.message);
  }

  async #nextModel(): Promise<Model | undefined> {
    const { scope } = this.#session;
    const models = scope.use(Models);
    for (const choice of await models.scoped(scope)) {
      try {
        if (!this.#failed.has(choice.provider ?? "")) return await models.select(scope, { choice });
      } catch (error) {
        scope.use(Host).warn(`Cannot fall back to ${choice.provider}/${choice.model}: ${explain(error)}`, error);
      }
    }
    return undefined;
  }

  #switchTo(model: Model, errorMessage: string): true {
    this.#session.emit({
      type: "model_fallback",
      from: fullName(this.#session.model),
      to: fullName(model),
      errorMessage,
    });
    this.#session.model = model;
    return true;
  }
}
