import type { Session } from "./agent.ts";
import type { Compaction, Entry } from "./sessions.ts";
import { defineService, defineTransform } from "./tokens.ts";

export type CompactionReason = "manual" | "threshold" | "overflow";

export interface CompactionResult extends Omit<Compaction, "type" | "carried" | "trimTo"> {
  readonly estimatedTokensAfter: number;
}

export interface SummaryOptions {
  /** What the summary should dwell on. */
  readonly instructions?: string | undefined;
}

/** Both reject while the session is busy, and change nothing if they fail or are aborted. */
export interface Compactor {
  compact(session: Session, options?: SummaryOptions): Promise<CompactionResult>;
  /** Moves the head, and there records a summary of the branch that is left. */
  leaveBranch(session: Session, entryId: Entry["id"] | null, options?: SummaryOptions): Promise<void>;
}

export const Compactor = defineService<Compactor>("compactor");

export interface PendingCompaction extends SummaryOptions {
  readonly reason: CompactionReason;
  readonly signal: AbortSignal;
  /** The entries whose messages are about to leave the context. */
  readonly entries: readonly Entry[];
  readonly firstKeptEntryId: string | null;
  readonly previousSummary: string | undefined;
  /** Set by a listener that writes the whole summary itself. */
  readonly summary?: string;
  readonly cancel?: boolean;
}

export const BeforeCompaction = defineTransform<PendingCompaction>("compaction");
