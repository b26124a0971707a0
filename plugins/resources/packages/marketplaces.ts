// A marketplace is a named list of sources. tenon keeps a copy of the list, and nothing else of it.
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { Host, Schemas, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { readUserFile } from "tenon/plugin-api/kit/user-files";
import { portable } from "./entries.ts";
import { checkOut } from "./fetch.ts";
import { makeStaging } from "./install.ts";
import schema from "./marketplace.schema.json" with { type: "json" };
import { Programs } from "./programs.ts";
import { parseSource, withoutSecrets } from "./source.ts";
import { Store } from "./store.ts";

interface Marketplace {
  readonly name: string;
  readonly source: string;
  readonly ref?: string | undefined;
  readonly packages: readonly { readonly name: string; readonly source: string; readonly description?: string }[];
}

const fileOf = ({ home }: Host): string => join(home, "marketplaces.json");

const parse = (text: string, host: Host): Marketplace[] => (parseJsonc(text, fileOf(host)) ?? []) as Marketplace[];

const readAll = (host: Host): Marketplace[] =>
  existsSync(fileOf(host)) ? parse(readFileSync(fileOf(host), "utf8"), host) : [];

const save = (host: Host, change: (all: Marketplace[]) => Marketplace[]): Promise<void> =>
  updateLockedFile(fileOf(host), (text) => `${JSON.stringify(change(parse(text, host)), null, 2)}\n`);

const problem = (message: string, remedy: string): UsageError =>
  new UsageError(message, { code: "bad_marketplace", remedy });

function named<T extends { name: string }>(all: readonly T[], name: string, what: string): T {
  const found = all.find((item) => item.name === name);
  if (found) return found;
  const names = all.map((item) => item.name);
  throw problem(
    `There is no ${what} "${name}".`,
    suggest(name, names, "See `tenon plugin marketplace list`. A package on npm is npm:<name>."),
  );
}

/** The source that `<package>@<marketplace>` stands for. Nothing if the text is not of that form. */
export function fromMarketplace(host: Host, typed: string): string | undefined {
  const [, name, market] = /^(\w[\w.-]*)@(\w[\w.-]*)$/.exec(typed) ?? [];
  if (name === undefined || market === undefined || existsSync(join(host.cwd, typed))) return undefined;
  return named(named(readAll(host), market, "marketplace").packages, name, `package in ${market} called`).source;
}

async function readList(scope: Scope, file: string): Promise<Pick<Marketplace, "name" | "packages">> {
  const remedy = "tenon's docs/packages.md describes marketplace.json.";
  if (!existsSync(file)) throw problem("There is no marketplace.json there.", remedy);
  const data = parseJsonc(readUserFile(file), file);
  const problems = (await scope.use(Schemas).validator(schema))(data, "marketplace.json");
  if (problems.length > 0) throw problem(`${problems.join("; ")}.`, remedy);
  return data as Marketplace;
}

/** Reads the list, and makes each relative source in it one that holds anywhere. */
async function fetchList(scope: Scope, text: string, ref: string | undefined): Promise<Marketplace> {
  const source = parseSource(text, "/");
  const finish = (list: Pick<Marketplace, "name" | "packages">, locate: (inner: string) => string): Marketplace => {
    const packages = list.packages.map((item) => ({ ...item, source: locate(item.source) }));
    return { name: list.name, source: text, ref, packages };
  };
  if (source.kind === "path") {
    const file = source.path.endsWith(".json") ? source.path : join(source.path, "marketplace.json");
    return finish(await readList(scope, file), (inner) =>
      portable(inner, dirname(file), { origin: "user", base: "/" }),
    );
  }
  if (source.kind !== "git")
    throw problem("A marketplace is a path or a git repository.", "For example: github:owner/name");
  const staging = makeStaging(new Store(scope));
  try {
    const [checkout, at, directory = ""] = [join(staging, "checkout"), ref ?? source.ref, source.directory];
    mkdirSync(checkout);
    await checkOut(new Programs(scope), { ...source, ref: at }, checkout);
    return finish(await readList(scope, join(checkout, directory, "marketplace.json")), (inner) =>
      /^[a-z][a-z+]+:/.test(inner) ? inner : `git:${source.url}${at ? `@${at}` : ""}#${posix.join(directory, inner)}`,
    );
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function report(scope: Scope, all: readonly Marketplace[]): void {
  const text = all.map(({ name, source, packages }) => {
    const rows = packages.map((item) => [`${item.name}@${name}`, item.description ?? item.source]);
    return withoutSecrets(`${name} (${source})\n${columns(rows, "  ")}`);
  });
  printReport(scope, JSON.parse(withoutSecrets(JSON.stringify(all))), text.join("") || "No marketplaces.\n");
}

export async function addMarketplace(scope: Scope): Promise<void> {
  const [args, host] = [scope.use(Args), scope.use(Host)];
  const source = portable(args.positionals[0] ?? "", host.cwd, { origin: "user", base: host.home });
  const fetched = await fetchList(scope, source, args.string("ref"));
  const added = { ...fetched, name: args.string("name") ?? fetched.name };
  const remedy = "Choose another name with --name.";
  if (!/^\w[\w.-]*$/.test(added.name)) throw problem(`"${added.name}" cannot be a marketplace's name.`, remedy);
  await save(host, (all) => {
    const others = all.filter(({ name }) => name !== added.name);
    const isTaken = all.some((other) => other.name === added.name && other.source !== source);
    if (isTaken) throw problem(`Another marketplace is called "${added.name}".`, remedy);
    return [...others, added];
  });
  report(scope, [added]);
}

export function listMarketplaces(scope: Scope): void {
  report(scope, readAll(scope.use(Host)));
}

export async function removeMarketplace(scope: Scope): Promise<void> {
  const host = scope.use(Host);
  const { name } = named(readAll(host), scope.use(Args).positionals[0] ?? "", "marketplace");
  await save(host, (all) => all.filter((other) => other.name !== name));
  printReport(scope, { name }, `Removed the marketplace ${name}.\n`);
}

export async function upgradeMarketplaces(scope: Scope): Promise<void> {
  const host = scope.use(Host);
  const [typed] = scope.use(Args).positionals;
  const upgraded: Marketplace[] = [];
  for (const { name, source, ref } of typed === undefined
    ? readAll(host)
    : [named(readAll(host), typed, "marketplace")]) {
    const next = { ...(await fetchList(scope, source, ref)), name };
    await save(host, (all) => all.map((other) => (other.name === name ? next : other)));
    upgraded.push(next);
  }
  report(scope, upgraded);
}
