import { dirname } from "node:path";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import type { Git } from "./git.ts";
import type { Row, Step } from "./records.ts";
import { loadSnapshot, takeSnapshot, type Snapshot } from "./snapshots.ts";
import { ABSENT, identityOf, isIgnored, isRecorded, isUnread, observe, statsOf, type State } from "./states.ts";
import type { Store } from "./store.ts";

/** Whether a snapshot says what was at a path, even if that was nothing. */
export const covers = ({ root, entries }: Snapshot, path: string): boolean =>
  isInside(root, path) && ancestors(path).every((part) => isRecorded(entries.get(part)?.[1] ?? ABSENT));

/** Compares the workspace with what an unfinished checkpoint holds, and returns it with the steps that lead back. */
export async function withChanges(store: Store, git: Git, row: Row): Promise<Row> {
  const earlier = new Map<string, State>();
  const skipped: { path: string; reason: string }[] = [];
  for (const before of row.snapshots.flatMap((id) => loadSnapshot(store, id) ?? [])) {
    const after = await takeSnapshot(store, git, before.root).catch((error: Error) => {
      skipped.push({ path: before.root, reason: `new files here were not looked for: ${error.message}` });
      return { ...before, entries: new Map() };
    });
    for (const [path, state] of candidates(before, after)) earlier.set(path, state);
  }
  for (const [path, state] of Object.entries(row.touched)) earlier.set(path, state);

  const steps: Step[] = [];
  store.db.transaction(() => {
    for (const [path, to] of earlier) {
      const from = observe(store, path);
      if (from === to) continue;
      if (isRecorded(to)) steps.push({ path, from, to });
      else
        skipped.push({
          path,
          reason: isIgnored(to) ? "git ignores it, so it was not recorded" : "it was too large, or unreadable",
        });
    }
  })();
  return { ...row, snapshots: [], touched: {}, steps, skipped };
}

/** The paths that may differ, each with its earlier state. */
function* candidates(before: Snapshot, after: Snapshot): Generator<[string, State]> {
  if (before.entries === after.entries) return;
  const unrecorded = new Set<string | undefined>();
  for (const [path, state] of before.entries.values()) {
    const now = after.entries.get(path)?.[1];
    if (!isRecorded(state)) unrecorded.add(state.split(" ")[1]);
    // Of an ignored path, only its loss is worth a word.
    if (isIgnored(state) ? !statsOf(path) : now !== state) yield [path, state];
  }
  // What was never recorded and has only been renamed is the one copy, so undo must not delete it as new.
  const renamed = new Set<string>();
  for (const [path, state] of after.entries.values()) {
    if (before.entries.has(path) || isIgnored(state) || !covers(before, path)) continue;
    const stats = statsOf(path);
    if (renamed.has(dirname(path)) || (stats && !isUnread(state) && unrecorded.has(identityOf(stats))))
      renamed.add(path);
    else yield [path, ABSENT];
  }
}
