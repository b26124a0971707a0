let segmenter: Intl.Segmenter | undefined;

/** Text in which each code unit is a grapheme. */
const SIMPLE = /^[\t\n -\u02ff]*$/;
/** Node 20 copies the whole text for each segment, so long text is segmented in pieces. */
const PIECE = 256;

export function graphemesOf(text: string): string[] {
  if (SIMPLE.test(text)) return text.split("");
  const graphemes: string[] = [];
  for (let at = 0; at < text.length; at += PIECE) {
    const piece = (graphemes.pop() ?? "") + text.slice(at, at + PIECE);
    const isCutInPair = /[\ud800-\udbff]$/.test(piece) && at + PIECE < text.length;
    for (const { segment } of (segmenter ??= new Intl.Segmenter()).segment(isCutInPair ? piece.slice(0, -1) : piece))
      graphemes.push(segment);
    if (isCutInPair) at--;
  }
  return graphemes;
}
