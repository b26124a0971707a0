/** A text with some differences ironed out, whose offsets can be traced back to the original. */
export interface Folded {
  readonly text: string;
  /** The original offset, or nothing for one in the middle of a replaced piece. */
  sourceOffset(offset: number): number | undefined;
}

export type Fold = (source: string) => Folded;

interface Piece {
  readonly start: number;
  readonly end: number;
  /** What to add to an offset at or after `end`. */
  readonly shift: number;
}

function folding(pattern: RegExp, replace: (piece: string) => string): Fold {
  return (source) => {
    const pieces: Piece[] = [];
    let shift = 0;
    const text = source.replace(pattern, (piece: string, at: number) => {
      const plain = replace(piece);
      if (plain.length !== piece.length) {
        const start = at - shift;
        shift += piece.length - plain.length;
        pieces.push({ start, end: start + plain.length, shift });
      }
      return plain;
    });
    return {
      text,
      sourceOffset(offset) {
        const piece = lastStartingBefore(pieces, offset);
        return piece && offset < piece.end ? undefined : offset + (piece?.shift ?? 0);
      },
    };
  };
}

function lastStartingBefore(pieces: readonly Piece[], offset: number): Piece | undefined {
  let [low, high] = [0, pieces.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((pieces[middle]?.start ?? 0) < offset) low = middle + 1;
    else high = middle;
  }
  return pieces[low - 1];
}

function plainForm(piece: string): string {
  if (piece.endsWith("\n")) return "\n";
  return piece
    .normalize("NFKC")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-");
}

/** Ignores only the kind of line ending. */
export const foldLineEnds: Fold = folding(/\r\n/g, () => "\n");

/** Also ignores blanks at the ends of lines, typographic quotes, dashes and spaces, and Unicode forms. */
export const foldLoosely: Fold = folding(
  /(?<![ \t])[ \t]+\r?\n|\r\n|[^\p{M}\s]\p{M}+|[\u2010-\u201f\u2212]|(?![A-Z])\p{Changes_When_NFKC_Casefolded}/gu,
  plainForm,
);
