import { distance } from "fastest-levenshtein";

/** The known word that `word` is probably a slip for. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const limit = word.length > 5 ? 2 : 1;
  return [...known]
    .map((candidate) => ({ candidate, edits: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= limit)
    .toSorted((a, b) => a.edits - b.edits)[0]?.candidate;
}

/** A remedy for an unknown word: the likely slip, or else `otherwise`. */
export function suggest(word: string, known: Iterable<string>, otherwise: string): string {
  const match = nearest(word, known);
  return match === undefined ? otherwise : `Did you mean ${match}?`;
}
