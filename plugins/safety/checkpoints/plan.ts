import { isUtf8 } from "node:buffer";
import type { FileChange, Restoration } from "tenon/plugin-api/checkpoints";
import { diffOf } from "tenon/plugin-api/kit/file-text";
import { withChanges } from "./changes.ts";
import type { Git } from "./git.ts";
import type { Row, Step } from "./records.ts";
import { ABSENT, blobOf, isDirectory, isRecorded, observe, type State } from "./states.ts";
import type { Store } from "./store.ts";

export interface Plan {
  readonly row: Row;
  /** Each starts from what is there now, which has been recorded. */
  readonly steps: readonly Step[];
  readonly skipped: Restoration["skipped"];
}

/** What it takes, now, to undo a checkpoint or, if it is undone, to redo it. */
export async function planFor(store: Store, git: Git, row: Row): Promise<Plan> {
  const isUnfinished = row.status === "unfinished";
  const known = isUnfinished ? await withChanges(store, git, row) : row;
  const skipped = row.status === "undone" ? [] : [...known.skipped];
  const steps: Step[] = [];
  store.db.transaction(() => {
    for (const step of known.steps) {
      const from = observe(store, step.path);
      if (from === step.to) continue;
      const overwritesEdit = isUnfinished || from !== step.from || step.overwritesEdit === true;
      if (isRecorded(from)) steps.push({ ...step, from, overwritesEdit });
      else skipped.push({ path: step.path, reason: "it is too large, or unreadable, so it could not be brought back" });
    }
  })();
  return { row, steps, skipped };
}

export const reversed = ({ path, from, to, overwritesEdit = false, restoresEdit = false }: Step): Step => ({
  path,
  from: to,
  to: from,
  overwritesEdit: restoresEdit,
  restoresEdit: overwritesEdit,
});

export const fileChange = ({ path, from, to, overwritesEdit = false }: Step): FileChange => ({
  path,
  action: from === ABSENT ? "create" : to === ABSENT ? "delete" : "change",
  isDirectory: isDirectory(to === ABSENT ? from : to),
  conflict: overwritesEdit,
});

export function diffFor(store: Store, name: string, { from, to }: Step): string | undefined {
  const textAt = (state: State): string | undefined => {
    const blob = blobOf(state);
    const bytes = blob ? store.get(blob) : Buffer.alloc(0);
    return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
  };
  const [before, after] = [textAt(from), textAt(to)];
  return before === undefined || after === undefined || before === after ? undefined : diffOf(name, before, after);
}
