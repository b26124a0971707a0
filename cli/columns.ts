import { printable } from "tenon/plugin-api/kit/text";

/** Lines up cells, padding every column but the last. */
export function columns(rows: readonly (readonly string[])[], indent = ""): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const line = (row: readonly string[]): string => row.map((cell, column) => cell.padEnd(width(column))).join("  ");
  return printable(rows.map((row) => `${indent}${line(row).trimEnd()}\n`).join(""));
}
