import type { Session } from "tenon/plugin-api/agent";
import type { CompactionReason } from "tenon/plugin-api/compaction";
import { shownMessages, type Shown } from "tenon/plugin-api/kit/live-entries";
import { messageTokens, textTokens } from "tenon/plugin-api/kit/token-estimate";
import type { Compaction, Entry } from "tenon/plugin-api/sessions";
import { chooseCut, sizeOf } from "./cut.ts";
import { limitsOf } from "./limits.ts";

export interface Plan {
  readonly previous: (Entry & Compaction) | undefined;
  /** The entries that leave the context, and the messages among them. */
  readonly dropped: readonly Entry[];
  readonly summarised: readonly Shown[];
  readonly firstKeptEntryId: string | null;
  readonly trimTo: number | undefined;
  /** The estimated tokens that the prompt and the tools leave for messages. */
  readonly room: number;
}

/** Resolves to nothing if a compaction would hardly shrink the conversation. */
export function planCompaction(session: Session, reason: CompactionReason): Plan | undefined {
  const { entries } = session.log;
  const previous = entries.findLast((entry) => entry.type === "compaction");
  const carried = new Set(previous?.carried);
  const shown = shownMessages(entries).filter(({ entry }) => !carried.has(entry.id));
  const { keep, room, total } = measure(session, reason);
  const { at, trimTo } = chooseCut(shown, { keep, room: room / 2 });
  const summarised = shown.slice(0, at);
  if (trimTo === undefined && (at === 0 || (reason === "threshold" && sizeOf(summarised) < total / 10)))
    return undefined;
  const firstKept = shown[at]?.entry;
  const dropped = firstKept ? entries.slice(0, entries.indexOf(firstKept)) : [...entries];
  return { previous, dropped, summarised, firstKeptEntryId: firstKept?.id ?? null, trimTo, room };
}

/** Turns the limits, which are in the model's own tokens, into our estimated ones. */
function measure(session: Session, reason: CompactionReason): { keep: number; room: number; total: number } {
  const { system, tools, messages } = session.conversation;
  const fixed = textTokens(system + JSON.stringify(tools));
  const talk = messages.reduce((sum, message) => sum + messageTokens(message), 0);
  const scale = Math.max(1, session.contextTokens / (fixed + talk));
  const { threshold, keep } = limitsOf(session);
  const free = Math.max(0, threshold / scale - fixed);
  // An overflow shows that the window is smaller than we were told: smaller than what was just sent.
  const room = reason === "overflow" ? Math.min(free, talk) : free;
  const share = reason === "manual" ? Math.min(room, talk) / 4 : room / 4;
  return { keep: Math.min(keep / scale, share), room, total: fixed + talk };
}
