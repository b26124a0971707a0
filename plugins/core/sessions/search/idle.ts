import { Host, messageOf, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { Store } from "../directory.ts";

const EVERY_MS = 10_000;

/** Keeps the index up to date while a person reads or types, so that their next search has no backlog. */
export function indexWhenIdle(scope: Scope, open: () => Promise<Store>): void {
  let [isOver, isWorking] = [false, false];
  const isIdle = (): boolean => !isOver && scope.has(Session) && !scope.use(Session).busy;

  async function work(): Promise<void> {
    if (isWorking || !isIdle()) return;
    isWorking = true;
    try {
      const { withIndex } = await import("./indexing.ts");
      await withIndex(await open(), isIdle, () => {});
    } catch (error) {
      // The next search meets the same problem, and reports it.
      if (!isOver) scope.use(Host).debug(`Indexing the sessions failed: ${messageOf(error)}`);
    }
    isWorking = false;
    if (isIdle()) sleepUntilNews();
  }

  /** With the index up to date, an idle process has no reason to wake. */
  function sleepUntilNews(): void {
    clearInterval(timer);
    const unsubscribe = scope.use(Session).subscribe(() => {
      unsubscribe();
      if (!isOver) timer = startTimer();
    });
  }

  const startTimer = (): NodeJS.Timeout => setInterval(() => void work(), EVERY_MS).unref();
  let timer = startTimer();
  scope.onDispose(() => {
    isOver = true;
    clearInterval(timer);
  });
}
