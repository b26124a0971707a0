import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import type { Row, Table } from "./table.ts";

export const downloadedTableFile = (home: string): string => join(home, "cache", "catalog.json");

/** The function gives a provider's rows, from the last download if there is one. It loads nothing until asked. */
export function createRows(home: string): (source: string | undefined) => Promise<readonly Row[]> {
  const parsed = new Map<string, Row[]>();
  let table: Table | undefined;

  async function loadTable(): Promise<Table> {
    const { BUILT_IN } = await import("./table.generated.ts");
    const file = downloadedTableFile(home);
    const downloaded = existsSync(file) ? tryParseJson(readFileSync(file, "utf8")) : undefined;
    if (valueAt(downloaded, ["basis"]) !== BUILT_IN.basis) return BUILT_IN;
    return { ...BUILT_IN, rows: { ...BUILT_IN.rows, ...(downloaded as Table).rows } };
  }

  return async (source) => {
    if (source === undefined) return [];
    table ??= await loadTable();
    const rows: Row[] = parsed.get(source) ?? JSON.parse(table.rows[source] ?? "[]");
    parsed.set(source, rows);
    return rows;
  };
}
