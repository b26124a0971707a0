import { foldLoosely } from "./folding.ts";

const withoutLineEnd = (text: string): string => (text.endsWith("\n") ? text.trimEnd() : text);

/**
 * `after`, with the file's own characters in the start and end that it shares with `before`. A loose match
 * takes `x2` for `x²`, and an edit to the rest of that line must not make it so.
 */
export function keepSpelling(original: string, before: string, after: string): string {
  const [raw, from, to] = [withoutLineEnd(original), withoutLineEnd(before), withoutLineEnd(after)];
  if (raw === from) return after;
  const shorter = Math.min(from.length, to.length);
  let [head, tail] = [0, 0];
  while (head < shorter && from[head] === to[head]) head++;
  while (head + tail < shorter && from.at(-1 - tail) === to.at(-1 - tail)) tail++;

  const folded = foldLoosely(raw);
  const [start, end] = [foldLoosely(from.slice(0, head)).text, foldLoosely(from.slice(from.length - tail)).text];
  const keptTo = folded.sourceOffset(start.length);
  const keptFrom = folded.sourceOffset(folded.text.length - end.length);
  if (keptTo === undefined || keptFrom === undefined) return after;
  const kept =
    raw.slice(0, keptTo) + after.slice(head, to.length - tail) + raw.slice(keptFrom) + after.slice(to.length);
  // The cut may fall inside a character, which then has to be written as it was given.
  return kept.isWellFormed() && foldLoosely(kept).text === foldLoosely(after).text ? kept : after;
}
