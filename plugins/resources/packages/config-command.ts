import { createInterface } from "node:readline/promises";
import { UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { suggest } from "tenon/plugin-api/kit/suggest";
import {
  fileOf,
  identityOfEntry,
  itemOf,
  optionsOf,
  portable,
  saveEntries,
  targetLayer,
  type Entry,
  type Options,
} from "./entries.ts";
import { switched } from "./filters.ts";
import { isFilter, listPackages } from "./listed.ts";
import { isSelected, type Part } from "./package.ts";
import { withoutSecrets } from "./source.ts";

interface Row {
  /** `<package>:<path>` */
  readonly name: string;
  readonly entry: Entry;
  readonly part: Part;
  /** The user's filter leaves it out, which a project's cannot undo. */
  readonly barred: boolean;
  on: boolean;
}

export async function configCommand(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const terminal = scope.use(Terminal);
  const rows = await rowsOf(scope);
  const changes = ["on", "off"].flatMap((flag) =>
    args.strings(flag).map((name) => [find(rows, name), flag === "on"] as const),
  );
  for (const [row, on] of changes) await turn(scope, row, on);
  const isPerson = terminal.kindOf("stdin") === "terminal" && terminal.kindOf("stdout") === "terminal";
  if (isPerson && rows.length > 0 && changes.length === 0 && !args.has("json")) return pick(scope, rows);
  const data = rows.map(({ name, part, on }) => ({ name, kind: part.kind, on }));
  const hint = args.has("local") ? "" : " For the project's, add --local.";
  const none = `No package has anything to choose from.${hint}\nFor the settings, see \`tenon config show\`.\n`;
  printReport(scope, data, rows.length > 0 ? table(rows) : none);
}

const table = (rows: readonly Row[]): string =>
  columns(rows.map(({ name, part, on }, index) => [`${index + 1}`, on ? "[x]" : "[ ]", part.kind, name]));

/** The user's packages or, with --local, those that the project ends up with. */
async function rowsOf(scope: Scope): Promise<Row[]> {
  const { origin } = targetLayer(scope);
  const all = (await listPackages(scope)).filter((entry) => origin === "project" || entry.origin === "user");
  const loaded = new Map(all.filter((entry) => !isFilter(entry, all)).map((entry) => [identityOfEntry(entry), entry]));
  return [...loaded].flatMap(([identity, entry]) => {
    const filters = all.slice(all.indexOf(entry)).filter((other) => identityOfEntry(other) === identity);
    return (entry.found?.parts ?? []).map((part) => ({
      name: `${entry.name}:${part.path}`,
      entry,
      part,
      barred: entry.origin !== origin && !isSelected(part, [entry.options]),
      on: isSelected(
        part,
        filters.map(({ options }) => options),
      ),
    }));
  });
}

function find(rows: readonly Row[], typed: string): Row {
  const row = rows.find(({ name }) => name === typed);
  if (row) return row;
  const remedy = suggest(
    typed,
    rows.map(({ name }) => name),
    "`tenon config` lists them; add --local for the project's.",
  );
  throw new UsageError(`No package has a part "${typed}".`, { code: "package_not_found", remedy });
}

async function turn(scope: Scope, row: Row, on: boolean): Promise<void> {
  const { entry, part } = row;
  const layer = targetLayer(scope);
  if (entry.origin !== layer.origin && (on ? row.barred : part.plugin?.manifest.safety)) {
    const remedy = "Change it in your own settings, without --local.";
    throw new UsageError(`A project cannot turn ${row.name} ${on ? "on" : "off"}.`, { code: "overridden", remedy });
  }
  const changed = (options: Options): Options => {
    const { [part.kind]: filter, ...rest } = options;
    const next = switched(filter as string[] | undefined, part.path, on);
    return { ...rest, source: options.source, ...(next && { [part.kind]: next }) };
  };
  await saveEntries(scope, fileOf(layer), (items) => {
    const index = items.findLastIndex(
      (item) => identityOfEntry({ ...layer, options: optionsOf(item) }) === identityOfEntry(entry),
    );
    const item = items[index];
    if (item !== undefined) return items.with(index, itemOf(changed(optionsOf(item))));
    return [
      ...items,
      changed({ source: withoutSecrets(portable(entry.options.source, entry.base, layer)), autoload: false }),
    ];
  });
  row.on = on;
}

async function pick(scope: Scope, rows: readonly Row[]): Promise<void> {
  const { stdin, stdout, signal } = scope.use(Terminal);
  const ask = (): boolean => stdout.write(`${table(rows)}Numbers to switch, or Enter to finish: `);
  const lines = createInterface({ input: stdin, signal });
  ask();
  for await (const line of lines) {
    if (line.trim() === "") break;
    for (const word of line.trim().split(/[\s,]+/)) {
      const row = rows[Number(word) - 1];
      if (row) await turn(scope, row, !row.on);
      else stdout.write(`Choose from 1 to ${rows.length}.\n`);
    }
    ask();
  }
  lines.close();
}
