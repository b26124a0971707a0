import type { Scope } from "../scope.ts";
import type { View } from "../views.ts";
import { columns, printReport } from "./report.ts";
import type { Found, Resources } from "./resource-files.ts";
import { oneLine } from "./text.ts";

const placeOf = ({ path, source }: Found): string => path ?? source;

function listing({ byName, shadowed }: Resources<unknown>): { head: string[]; rows: string[][]; notes: string[] } {
  return {
    head: ["Name", "From", "Description"],
    rows: [...byName.values()].map(({ name, source, description }) => [name, source, oneLine(description, 80)]),
    notes: shadowed.map(
      (loser) => `${loser.name}: ${placeOf(byName.get(loser.name) ?? loser)} shadows ${placeOf(loser)}`,
    ),
  };
}

export function resourcesView(resources: Resources<unknown>): View {
  const { head, rows, notes } = listing(resources);
  return { type: "group", children: [{ type: "table", head, rows }, ...notes] };
}

/** `detail` gives the further fields of an item's JSON. */
export function printResources<T>(scope: Scope, resources: Resources<T>, detail: (item: T) => object): void {
  const { head, rows, notes } = listing(resources);
  const data = [...resources.byName.values()].map((item) => ({
    name: item.name,
    description: item.description,
    source: item.source,
    path: item.path ?? null,
    ...detail(item),
    shadows: resources.shadowed.filter(({ name }) => name === item.name).map(placeOf),
  }));
  printReport(scope, data, columns([head, ...rows]) + notes.map((note) => `${note}\n`).join(""));
}
