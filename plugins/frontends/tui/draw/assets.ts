import { explain, type Point, type Scope } from "tenon/plugin-api";

/** What drawing needs but start-up must not wait for: the highlighter, and the renderers of plugins. */
export class Assets {
  /** Goes up whenever something was asked for that is not there yet. What was drawn without it must not be kept. */
  misses = 0;
  /** The session's, once there is one. */
  #scope: Scope;
  readonly #loaded = new Map<string, { value?: unknown; isReady: boolean }>();
  readonly #onLoad: () => void;
  readonly #onFailure: (message: string) => void;

  constructor(scope: Scope, onLoad: () => void, onFailure: (message: string) => void) {
    this.#scope = scope;
    this.#onLoad = onLoad;
    this.#onFailure = onFailure;
  }

  useScope(scope: Scope): void {
    this.#scope = scope;
    for (const key of this.#loaded.keys()) if (key !== "highlighter") this.#loaded.delete(key);
  }

  get highlighter(): typeof import("./highlight.bundle.ts") | undefined {
    return this.#get("highlighter", () => import("./highlight.bundle.ts"));
  }

  contribution<T>(point: Point<T>, name: string): T | undefined {
    const entry = this.#scope.list(point).get(name);
    return entry && this.#get(`${point.name} ${name}`, () => entry.load());
  }

  #get<T>(key: string, load: () => Promise<T>): T | undefined {
    const slot = this.#loaded.get(key) ?? { isReady: false };
    if (!this.#loaded.has(key)) {
      this.#loaded.set(key, slot);
      void load()
        .then(
          (value) => (slot.value = value),
          (error: unknown) => this.#onFailure(explain(error)),
        )
        .then(() => {
          slot.isReady = true;
          this.#onLoad();
        });
    }
    if (!slot.isReady) this.misses++;
    return slot.value as T | undefined;
  }
}
