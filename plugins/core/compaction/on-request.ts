import { TenonError } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import type { CompactionResult, SummaryOptions } from "tenon/plugin-api/compaction";
import { pathTo, shownMessages } from "tenon/plugin-api/kit/live-entries";
import { compact } from "./compact.ts";
import { digestOf, fitDigest, withDigest } from "./digest.ts";
import { planCompaction } from "./plan.ts";
import { summarise } from "./summariser.ts";

const BRANCH = { words: 500, digestCharacters: 6000 };

export function compactNow(session: Session, { instructions }: SummaryOptions = {}): Promise<CompactionResult> {
  return session.exclusive((signal) => {
    const plan = planCompaction(session, "manual");
    if (!plan) throw new TenonError("There is nothing to compact yet.", { code: "nothing_to_compact" });
    return compact(plan, { session, signal, reason: "manual", instructions });
  });
}

export function leaveBranch(session: Session, entryId: string | null, options: SummaryOptions = {}): Promise<void> {
  return session.exclusive(async (signal) => {
    const tree = session.log.tree();
    const fromId = session.log.entries.at(-1)?.id ?? null;
    const common = new Set(pathTo(tree, entryId).map(({ id }) => id));
    const left = pathTo(tree, fromId).filter(({ id }) => !common.has(id));
    const shown = shownMessages(left);
    if (fromId === null || shown.length === 0) return session.moveTo(entryId);
    const { notes, usage } = await summarise(shown, { ...options, session, signal, words: BRANCH.words });
    const summary = withDigest(notes, fitDigest(digestOf(left), BRANCH.digestCharacters));
    session.moveTo(entryId);
    session.append({ type: "branch_summary", fromId, summary, usage });
  });
}
