/** Rejects if `work` is still going `graceMs` after an abort, so that no plugin can keep a session from stopping. */
export function unlessAbandoned<T>(work: Promise<T>, signal: AbortSignal, graceMs: number): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const startGrace = (): void => {
      timer = setTimeout(
        () => reject(new Error("A plugin's code did not stop when asked to, and may still be running.")),
        graceMs,
      );
    };
    if (signal.aborted) startGrace();
    signal.addEventListener("abort", startGrace);
    void work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", startGrace);
    });
  });
}
