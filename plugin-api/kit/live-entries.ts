import type { Entry } from "../sessions.ts";

/** Cuts a path from the root, or an earlier result and what followed it, down to `SessionLog.entries`. */
export function liveEntries(path: readonly Entry[]): Entry[] {
  const compaction = path.findLast((entry) => entry.type === "compaction");
  if (!compaction) return [...path];
  const kept = path.findIndex((entry) => entry.id === compaction.firstKeptEntryId || entry === compaction);
  const carried = new Set(compaction.carried);
  return path.filter((entry, index) => index >= kept || carried.has(entry.id));
}

/** The ids of the entries that stay in force when these leave the context. */
export function carriedOver(dropped: readonly Entry[]): string[] {
  const latest = new Map<string, string>();
  for (const entry of dropped) {
    if (entry.type === "model_change" || entry.type === "thinking_level_change") latest.set(entry.type, entry.id);
    else if (entry.type === "custom" && entry.lasting) latest.set(`custom ${entry.customType}`, entry.id);
    else if (entry.type === "message" && entry.message.role === "system") latest.set(entry.id, entry.id);
  }
  return [...latest.values()];
}

/** The entries from the root down to `headId`, out of a whole tree. */
export function pathTo(tree: readonly Entry[], headId: string | null): Entry[] {
  const byId = new Map(tree.map((entry) => [entry.id, entry]));
  const path: Entry[] = [];
  for (let entry = byId.get(headId ?? ""); entry; entry = byId.get(entry.parentId ?? "")) path.push(entry);
  return path.toReversed();
}
