/** Work with the same key runs in order, and work with other keys beside it. */
export class Lanes {
  /** Running or waiting, in all lanes. */
  size = 0;
  readonly #last = new Map<string, Promise<unknown>>();

  run<T>(key: string, work: () => Promise<T>): Promise<T> {
    this.size++;
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const leave = (): void => {
      this.size--;
      if (this.#last.get(key) === last) this.#last.delete(key);
    };
    const last = result.then(leave, leave);
    this.#last.set(key, last);
    return result;
  }

  async idle(): Promise<void> {
    while (this.size > 0) await Promise.all(this.#last.values());
  }
}
