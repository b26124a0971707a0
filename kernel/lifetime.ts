import type { Awaitable, Undo } from "tenon/plugin-api";

/** Clean-ups that run once, in reverse. One that throws is reported and the rest still run. */
export class Lifetime {
  readonly #cleanUps = new Set<{ run: () => Awaitable<void> }>();
  readonly #report: (error: unknown) => void;
  #ending: Promise<void> | undefined;
  #ended = false;

  constructor(report: (error: unknown) => void) {
    this.#report = report;
  }

  get ended(): boolean {
    return this.#ended;
  }

  add(run: () => Awaitable<void>): Undo {
    const cleanUp = { run };
    this.#cleanUps.add(cleanUp);
    return () => void this.#cleanUps.delete(cleanUp);
  }

  /** Safe to call again, also from a clean-up that does not wait for it. */
  end(): Promise<void> {
    return (this.#ending ??= Promise.resolve().then(() => this.#runAll()));
  }

  async #runAll(): Promise<void> {
    // Work in flight may add clean-ups while the earlier ones run.
    while (this.#cleanUps.size > 0) {
      for (const cleanUp of [...this.#cleanUps].toReversed()) {
        try {
          if (this.#cleanUps.delete(cleanUp)) await cleanUp.run();
        } catch (error) {
          this.#report(error);
        }
      }
    }
    this.#ended = true;
  }
}
