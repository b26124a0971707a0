import type { TaskRecords } from "../tasks.ts";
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
