// Decides what a compaction keeps. Sizes here are all estimates.
import type { Shown } from "tenon/plugin-api/kit/live-entries";
import { messageTokens } from "tenon/plugin-api/kit/token-estimate";

export interface Cut {
  /** The index of the first message that stays. It is the length of the list if none does. */
  readonly at: number;
  /** The characters that each kept tool result may have. */
  readonly trimTo?: number;
}

export interface CutLimits {
  /** How much should stay. */
  readonly keep: number;
  /** How much may stay, when the newest turn cannot be made smaller. */
  readonly room: number;
}

const SHORTEST_RESULT = 400;

export const sizeOf = (shown: readonly Shown[]): number =>
  shown.reduce((sum, { message }) => sum + messageTokens(message), 0);

/** A call stays with its results, and what the model has not answered yet stays together. */
export function chooseCut(shown: readonly Shown[], { keep, room }: CutLimits): Cut {
  const newest = newestTurn(shown);
  let size = sizeOf(shown.slice(newest));
  if (size > keep) return shrink(shown, newest, { keep, room });

  let cut = { at: newest, size };
  let atPrompt: typeof cut | undefined;
  for (const [at, { message }] of [...shown.entries()].slice(0, newest).toReversed()) {
    size += messageTokens(message);
    if (size > keep) break;
    if (message.role !== "toolResult") cut = { at, size };
    if (message.role === "user") atPrompt = cut;
  }
  return { at: (atPrompt && atPrompt.size * 2 >= cut.size ? atPrompt : cut).at };
}

/** Where the last reply begins if results follow it, and otherwise what came after it. */
function newestTurn(shown: readonly Shown[]): number {
  const reply = shown.findLastIndex(({ message }) => message.role === "assistant");
  return shown.slice(reply + 1).some(({ message }) => message.role === "toolResult") ? Math.max(reply, 0) : reply + 1;
}

function shrink(shown: readonly Shown[], newest: number, { keep, room }: CutLimits): Cut {
  const turn = shown.slice(newest);
  const results = turn.filter(({ message }) => message.role === "toolResult");
  // A prompt that was too large must not block the ones that follow it.
  if (results.length === 0) return { at: sizeOf(turn) > room * 2 ? shown.length - 1 : newest };
  const others = sizeOf(turn) - sizeOf(results);
  if (others > room) return { at: shown.findLastIndex(({ message }) => message.role === "toolResult") + 1 };
  const characters = results.flatMap(({ message }) =>
    message.role === "toolResult" ? message.content.map((block) => (block.type === "text" ? block.text : "")) : [],
  );
  const tokensPerCharacter = sizeOf(results) / Math.max(1, characters.join("").length);
  const budget = (keep - others) / Math.min(tokensPerCharacter, 1);
  const lengths = characters.map(({ length }) => length);
  return { at: newest, trimTo: Math.max(SHORTEST_RESULT, fairShare(lengths, budget)) };
}

/** The greatest cap under which the sizes add up to no more than the budget. */
export function fairShare(sizes: readonly number[], budget: number): number {
  let left = budget;
  const ascending = sizes.toSorted((a, b) => a - b);
  for (const [index, size] of ascending.entries()) {
    const share = Math.floor(left / (ascending.length - index));
    if (size > share) return Math.max(0, share);
    left -= size;
  }
  return ascending.at(-1) ?? 0;
}
