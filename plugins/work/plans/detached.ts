// Inside the daemon: drives the project's detached runs, and takes them up again after a restart.
import { setTimeout as sleep } from "node:timers/promises";
import { explain, Host, type Scope } from "tenon/plugin-api";
import { Agent } from "tenon/plugin-api/agent";
import { carriedOptions } from "tenon/plugin-api/kit/carried-flags";
import { startDeadline } from "tenon/plugin-api/kit/deadline";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { driveAndRecover, refuseWidening, requireModels } from "./launch.ts";
import type { Detached, Run, RunStore } from "./runs/store.ts";

const TICK_MS = 500;

async function driveDetached(
  run: Run,
  { carried, recoveries }: Detached,
  root: Scope,
  store: RunStore,
  signal: AbortSignal,
): Promise<void> {
  refuseWidening(root, run);
  const options = carriedOptions(carried, run.worktree);
  const session = await root.use(Agent).open({ ...options, settings: { ...options.settings, ...run.spec.safety } });
  const { scope } = session;
  const late = new AbortController();
  const timer = startDeadline(carried.flags["timeout"], late);
  try {
    await requireModels(scope, run);
    await driveAndRecover(run, recoveries, { scope, store, signal, deadline: late.signal, onEvent: () => {} });
  } finally {
    clearTimeout(timer);
    await session.close();
  }
}

export async function runDetached(scope: Scope, store: RunStore, signal: AbortSignal): Promise<void> {
  const root = projectRoot(workingDirectory(scope.use(Host).cwd));
  const driven = new Map<string, Promise<unknown>>();
  function giveUp({ id }: Run, error: unknown): void {
    if (signal.aborted) return;
    const run = store.save({ ...store.get(id), detached: undefined });
    store.addEvent(run, `detached ${Date.now()}`, {
      type: "report",
      at: Date.now(),
      text: `The daemon cannot go on with it: ${explain(error)}`,
    });
    scope.use(Host).warn(`${id}: ${explain(error)}`, error);
  }
  while (!signal.aborted) {
    for (const run of store.listDetached(root)) {
      if (!run.detached || driven.has(run.worktree) || store.statusOf(run) !== "interrupted") continue;
      const driving = driveDetached(run, run.detached, scope, store, signal).catch((error: unknown) =>
        giveUp(run, error),
      );
      driven.set(
        run.worktree,
        driving.finally(() => driven.delete(run.worktree)),
      );
    }
    await sleep(TICK_MS, undefined, { signal }).catch(() => {});
  }
  await Promise.all(driven.values());
}
