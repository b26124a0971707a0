import type { TaskRecords, TaskStatus } from "../tasks.ts";
import { passageOf } from "./full-text.ts";
import { localTime } from "./time.ts";

const MAX_HITS = 20;

/** The latest reports and notes that hold every word of the query, as text for a model. */
export function searchReports(records: TaskRecords, query: string): string {
  const words = query.toLowerCase().split(/\s+/);
  const reports = records
    .reports()
    .map(({ taskId, status, text, at }) => ({ author: `${taskId} ${status}`, text, at }));
  const hits = [...reports, ...records.notes()]
    .filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)))
    .toSorted((a, b) => b.at - a.at)
    .slice(0, MAX_HITS);
  return (
    hits.map(({ author, text, at }) => `${localTime(at)} ${author}: ${passageOf(text, query, 500)}`).join("\n") ||
    "Nothing found."
  );
}

/** Each task after those it depends on, with the length of the longest chain that leads to it. */
export function inOrder(tasks: readonly TaskStatus[]): { task: TaskStatus; depth: number }[] {
  const depths = new Map<string, number>();
  const shown = new Set(tasks.map(({ id }) => id));
  for (let left = tasks; left.length > 0; left = left.filter(({ id }) => !depths.has(id))) {
    for (const { id, dependsOn } of left) {
      const above = dependsOn.filter((other) => shown.has(other)).map((other) => depths.get(other) ?? NaN);
      if (!above.includes(NaN)) depths.set(id, Math.max(-1, ...above) + 1);
    }
  }
  return tasks.map((task) => ({ task, depth: depths.get(task.id) ?? 0 })).toSorted((a, b) => a.depth - b.depth);
}
