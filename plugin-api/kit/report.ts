import { Args, Terminal } from "../cli.ts";
import type { Scope } from "../scope.ts";
import { printable } from "./text.ts";

/** Lines up cells, padding every column but the last. */
export function columns(rows: readonly (readonly string[])[], indent = ""): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: readonly string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return printable(rows.map((row) => `${indent}${line(row).trimEnd()}\n`).join(""));
}

/** Prints a command's result: `data` under `--json`, otherwise `text`. */
export function printReport(scope: Scope, data: unknown, text: string): void {
  scope
    .use(Terminal)
    .stdout.write(scope.use(Args).has("json") ? `${JSON.stringify(data, null, 2)}\n` : printable(text));
}
