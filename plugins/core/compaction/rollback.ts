import { UsageError } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { limitsOf, optionsOf } from "./limits.ts";

/** Moves the head to just before a compaction on its path: the latest, or the one whose id starts with `id`. */
export function rollBack(session: Session, id: string): string {
  const path = pathTo(session.log.tree(), session.log.entries.at(-1)?.id ?? null);
  const compactions = path.filter(({ type }) => type === "compaction");
  const [target, other] = id ? compactions.filter((entry) => entry.id.startsWith(id)) : compactions.slice(-1);
  if (!target || other) {
    const known = compactions.map((entry) => `${entry.id} (${new Date(entry.timestamp).toISOString()})`);
    throw new UsageError(id ? `No single compaction has the id "${id}".` : "This conversation was never compacted.", {
      code: "compaction_not_found",
      remedy: known.length > 0 ? `The compactions are: ${known.join(", ")}.` : undefined,
    });
  }
  const hasNewerWork = path.slice(path.indexOf(target)).some(({ type }) => type === "message");
  session.moveTo(target.parentId);
  const isFull = optionsOf(session).enabled && session.contextTokens > limitsOf(session).threshold;
  return [
    `Went back to before compaction ${target.id}.`,
    hasNewerWork && "The later work stays on its own branch, which /tree shows. No file was changed.",
    isFull && "It will be compacted again at the next prompt, unless you change to a larger model or run /compact.",
  ]
    .filter(Boolean)
    .join(" ");
}
