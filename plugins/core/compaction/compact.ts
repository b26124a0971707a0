import { explain, TenonError } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { BeforeCompaction, type CompactionReason, type CompactionResult } from "tenon/plugin-api/compaction";
import { carriedOver } from "tenon/plugin-api/kit/live-entries";
import { digestOf, fitDigest, withDigest, type Digest } from "./digest.ts";
import type { Plan } from "./plan.ts";
import { summarise } from "./summariser.ts";

export interface CompactionJob {
  readonly session: Session;
  readonly reason: CompactionReason;
  readonly signal: AbortSignal;
  readonly instructions?: string | undefined;
  /** Recorded beside the digest. */
  readonly details?: object;
}

/** Carries out a plan, between the two events that announce it. The log changes only in the last step. */
export async function compact(plan: Plan, job: CompactionJob): Promise<CompactionResult> {
  const { session, reason, signal } = job;
  session.emit({ type: "compaction_start", reason });
  try {
    const { dropped, firstKeptEntryId, trimTo } = plan;
    const record = { ...(await write(plan, job)), firstKeptEntryId, tokensBefore: session.contextTokens };
    signal.throwIfAborted();
    session.append({ type: "compaction", ...record, carried: carriedOver(dropped), ...(trimTo && { trimTo }) });
    const result = { ...record, estimatedTokensAfter: session.contextTokens };
    session.emit({ type: "compaction_end", reason, result, aborted: false, willRetry: reason === "overflow" });
    return result;
  } catch (error) {
    const { aborted } = signal;
    const why = aborted ? {} : { errorMessage: explain(error) };
    session.emit({ type: "compaction_end", reason, aborted, willRetry: false, ...why });
    throw aborted ? new TenonError("Compaction was interrupted, and changed nothing.", { code: "interrupted" }) : error;
  }
}

async function write(
  { previous, summarised, firstKeptEntryId, room }: Plan,
  { session, reason, signal, instructions, details }: CompactionJob,
): Promise<Pick<CompactionResult, "summary" | "usage" | "details">> {
  const past: Partial<Digest> & { readonly notes?: string } = previous?.details ?? {};
  const entries = summarised.map(({ entry }) => entry);
  const pending = { reason, signal, instructions, entries, firstKeptEntryId, previousSummary: previous?.summary };
  const { summary, cancel } = await session.scope.transform(BeforeCompaction, pending);
  if (cancel) throw new TenonError("A plugin cancelled the compaction.", { code: "compaction_cancelled" });

  // At four characters a token, the digest gets a quarter of the room. The notes get about an eighth.
  const digest = fitDigest(digestOf(entries, past), Math.max(room, 4000));
  if (summary !== undefined) return { summary, details: { ...details, ...digest } };
  const words = Math.round(Math.min(Math.max(room / 12, 150), 1500));
  const earlier = past.notes ?? previous?.summary;
  const { notes, usage } = await summarise(summarised, { session, signal, instructions, earlier, words });
  return { summary: withDigest(notes, digest), usage, details: { ...details, ...digest, notes } };
}
