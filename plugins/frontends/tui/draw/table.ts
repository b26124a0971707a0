import type { Look } from "./look.ts";
import { hang, pad, RUNS_ON, wrap } from "./rows.ts";
import widthOf from "./width.ts";

type Cells = readonly string[];

export interface Table {
  readonly head?: Cells | undefined;
  readonly rows: readonly Cells[];
  readonly align?: readonly ("left" | "center" | "right" | null)[];
}

const GAP = "  ";
/** Narrower columns than this are harder to read than a list. */
const LEAST_WIDTH = 8;

/** Narrow columns keep their width, and the wide ones share what is left. */
function share(wanted: readonly number[], room: number): number[] {
  let cap = Infinity;
  for (const [index, width] of wanted.toSorted((a, b) => a - b).entries()) {
    cap = Math.floor(room / (wanted.length - index));
    if (width > cap) break;
    room -= width;
  }
  return wanted.map((width) => Math.min(width, cap));
}

function asRecords({ head, rows }: Table, { paint, width }: Look): string[] {
  const field = (cell: string, column: number): string[] =>
    wrap(head ? `${paint.muted(`${head[column] ?? ""}:`)} ${cell}` : cell, width - 2);
  return rows.flatMap((cells) => hang(cells.flatMap(field), paint.dim("• ")));
}

/** The cells must be clean, and may be styled. */
export function tableRows(table: Table, look: Look): string[] {
  const { head, rows, align = [] } = table;
  const wanted: number[] = [];
  for (const cells of [head ?? [], ...rows]) {
    for (const [column, cell] of cells.entries())
      wanted[column] = Math.max(wanted[column] ?? 0, ...cell.split("\n").map(widthOf));
  }
  const widths = share(wanted, look.width - GAP.length * (wanted.length - 1));
  if (widths.some((width, column) => width < Math.min(LEAST_WIDTH, wanted[column] ?? 0))) return asRecords(table, look);

  function placed(text: string, width: number, column: number): string {
    const slack = Math.max(0, width - widthOf(text));
    const before = align[column] === "right" ? slack : align[column] === "center" ? slack >> 1 : 0;
    return pad(" ".repeat(before) + text.replace(RUNS_ON, ""), width);
  }
  function draw(cells: Cells): string[] {
    const wrapped = widths.map((width, column) => wrap(cells[column] ?? "", width));
    return Array.from({ length: Math.max(1, ...wrapped.map(({ length }) => length)) }, (_, line) =>
      widths
        .map((width, column) => placed(wrapped[column]?.[line] ?? "", width, column))
        .join(GAP)
        .trimEnd(),
    );
  }
  const rule = look.paint.border(widths.map((width) => "─".repeat(width)).join(GAP));
  return [...(head ? [...draw(head.map((cell) => look.paint.bold(cell))), rule] : []), ...rows.flatMap(draw)];
}
