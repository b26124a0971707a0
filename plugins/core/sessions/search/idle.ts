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
  }

  const timer = setInterval(() => void work(), EVERY_MS).unref();
  scope.onDispose(() => {
    isOver = true;
    clearInterval(timer);
  });
}
