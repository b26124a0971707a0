import { distance } from "fastest-levenshtein";

const lettersOf = (word: string): string => word.split("").toSorted().join("");

/** Two swapped letters are the commonest slip, so they count as less than any other. */
function editsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && lettersOf(a) === lettersOf(b) ? 0.5 : edits;
}

/** The known word that `word` is probably a slip for. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const limit = word.length > 5 ? 2 : 1;
  return [...known]
    .map((candidate) => ({ candidate, edits: editsBetween(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= limit)
    .toSorted((a, b) => a.edits - b.edits)[0]?.candidate;
}

/** A remedy for an unknown word: the likely slip, or else `otherwise`. */
export function suggest(word: string, known: Iterable<string>, otherwise: string): string {
  const match = nearest(word, known);
  return match === undefined ? otherwise : `Did you mean ${match}?`;
}
