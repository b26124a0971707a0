// Wraps text that is being edited. Unlike a library's wrapping, it keeps each row's offset for the cursor.
import widthOf from "../draw/width.ts";
import { graphemesOf } from "./graphemes.ts";

export interface EditRow {
  readonly start: number;
  readonly text: string;
}

export const shown = (text: string): string => text.replaceAll("\t", "    ");

const cellsOf = (grapheme: string): number =>
  grapheme === "\t" ? 4 : grapheme.length === 1 && grapheme < "\x7f" ? 1 : widthOf(grapheme);

function wrapLine(line: string, start: number, width: number): EditRow[] {
  if (line.length <= width && widthOf(shown(line)) <= width) return [{ start, text: line }];
  const rows: EditRow[] = [];
  let [from, at, cells, afterSpace, wordCells] = [0, 0, 0, 0, 0];
  for (const grapheme of graphemesOf(line)) {
    const more = cellsOf(grapheme);
    while (cells + more > width && at > from) {
      const end = afterSpace > from ? afterSpace : at;
      rows.push({ start: start + from, text: line.slice(from, end) });
      cells = wordCells = end === at ? 0 : wordCells;
      from = end;
    }
    [at, cells, wordCells] = [at + grapheme.length, cells + more, wordCells + more];
    if (grapheme === " ") [afterSpace, wordCells] = [at, 0];
  }
  return [...rows, { start: start + from, text: line.slice(from) }];
}

export function layOut(text: string, width: number): EditRow[] {
  let start = 0;
  return text.split("\n").flatMap((line) => {
    const rows = wrapLine(line, start, width);
    start += line.length + 1;
    return rows;
  });
}

export const rowOf = (rows: readonly EditRow[], cursor: number): number =>
  rows.findLastIndex(({ start }) => start <= cursor);

/** The offset straight above or below the cursor, if there is a row there. */
export function offsetBeside(rows: readonly EditRow[], cursor: number, direction: 1 | -1): number | undefined {
  const index = rowOf(rows, cursor);
  const [own, target] = [rows[index], rows[index + direction]];
  if (!own || !target) return undefined;
  let room = widthOf(shown(own.text.slice(0, cursor - own.start)));
  const graphemes = graphemesOf(target.text);
  // The end of a wrapped row is the start of the next.
  if (rows[index + direction + 1]?.start === target.start + target.text.length) graphemes.pop();
  return target.start + graphemes.filter((grapheme) => (room -= cellsOf(grapheme)) >= 0).join("").length;
}
