import { relative } from "node:path";
import type { Session } from "tenon/plugin-api/agent";
import { diffStat } from "tenon/plugin-api/kit/cards";
import { isInside, resolveTyped } from "tenon/plugin-api/kit/paths";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { View } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import { withChanges } from "./changes.ts";
import { gitFor } from "./git.ts";
import { diffFor, fileChange } from "./plan.ts";
import type { Recorder } from "./recorder.ts";
import { readRows, type Row, type Step } from "./records.ts";

/** Past this, files are only listed. */
const MAX_DIFFS = 100;
const MAX_LISTED = 500;

/** Each path from before the first prompt that changed it to after the last. A row's own steps run backwards. */
function netChanges(rows: readonly Row[]): Step[] {
  const net = new Map<string, Step>();
  for (const { path, from, to } of rows.flatMap(({ steps }) => steps))
    net.set(path, { path, from: net.get(path)?.from ?? to, to: from });
  return [...net.values()].filter((step) => step.from !== step.to && !fileChange(step).isDirectory);
}

export async function sessionDiff(session: Session, recorder: Recorder, only: string): Promise<View> {
  const { cwd, roots } = session.scope.use(Workspace);
  const isWanted = ({ path }: { path: string }): boolean => !only || isInside(resolveTyped(only, cwd), path);
  const store = recorder.storeOf(session.scope);
  await recorder.isBusy(session);
  return store.locked(async () => {
    const rows: Row[] = [];
    for (const row of readRows(store, "WHERE session = ? AND status != 'undone' ORDER BY id", session.log.id))
      rows.push(row.status === "unfinished" ? await withChanges(store, gitFor(store, roots), row) : row);
    const steps = netChanges(rows)
      .filter(isWanted)
      .toSorted((a, b) => (a.path < b.path ? -1 : 1));
    const skipped = new Map(
      rows.flatMap((row) => row.skipped.filter(isWanted)).map(({ path, reason }) => [path, reason]),
    );
    if (steps.length + skipped.size === 0) return `The agent has changed nothing${only && ` in ${only}`}.`;

    const diffs = steps.slice(0, MAX_DIFFS).map((step) => diffFor(store, relative(cwd, step.path), step) ?? "");
    const listed = [
      ...steps.map((step, index) => [
        `${fileChange(step).action}d`,
        relative(cwd, step.path),
        diffs[index] ? diffStat(diffs[index]) : "not shown",
      ]),
      ...[...skipped].map(([path, reason]) => ["changed", relative(cwd, path), reason]),
    ];
    const rest = steps.length > MAX_DIFFS ? [`${listed.length} files changed. /diff <path> narrows the view.`] : [];
    const diff: View = { type: "diff", text: redacted(session.scope, diffs.join("")) };
    return { type: "group", children: [diff, { type: "table", rows: listed.slice(0, MAX_LISTED) }, ...rest] };
  });
}
