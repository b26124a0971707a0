import { UsageError } from "tenon/plugin-api";
import { among } from "tenon/plugin-api/kit/name-patterns";
import { suggest } from "tenon/plugin-api/kit/suggest";

export interface Candidate {
  readonly name: string;
  readonly builtin: boolean;
  readonly defaultActive: boolean;
  /** It waits to be loaded, and scripts can call it meanwhile. */
  readonly isDeferred?: boolean;
  readonly family?: string | undefined;
}

export interface Selection {
  readonly select?: readonly string[];
  readonly exclude: readonly string[];
  readonly builtin: boolean;
  readonly defaults: boolean;
}

const isAdjustment = (entry: string): boolean => /^[+-]/.test(entry);

/** Applies `+name` and `-name` in order. */
function adjust(names: readonly string[], entries: readonly string[]): string[] {
  const adjusted = new Set(names);
  for (const entry of entries.filter(isAdjustment)) {
    if (entry.startsWith("+")) adjusted.add(entry.slice(1));
    else adjusted.delete(entry.slice(1));
  }
  return [...adjusted];
}

function defaultNames(
  all: readonly Candidate[],
  defaultTools: readonly string[] | undefined,
  selection: Selection,
): string[] {
  if (!selection.defaults) return [];
  const replacesBuiltins = defaultTools && (defaultTools.length === 0 || !defaultTools.every(isAdjustment));
  const named = (name: string): boolean => among(defaultTools ?? [], name);
  const start = all.filter(
    ({ name, builtin, defaultActive }) => named(name) || (defaultActive && !(builtin && replacesBuiltins)),
  );
  const names = adjust(
    start.map(({ name }) => name),
    defaultTools ?? [],
  );
  return names.filter((name) => selection.builtin || !all.some((tool) => tool.name === name && tool.builtin));
}

/** A slip in a tool's name would quietly give the model the wrong tools, so it is an error. */
function checkEntries(all: readonly Candidate[], { select = [], exclude }: Selection): void {
  const fail = (message: string, remedy: string): UsageError => new UsageError(message, { code: "bad_tools", remedy });
  if (select.some(isAdjustment) && !select.every(isAdjustment)) {
    throw fail("--tools cannot mix plain names with +name and -name.", "Name every tool, or only adjust the defaults.");
  }
  const pattern = select.find((entry) => isAdjustment(entry) && entry.includes("*"));
  if (pattern)
    throw fail(`--tools ${pattern} takes an exact name.`, "To remove tools by pattern, use --exclude-tools.");
  const names = all.map(({ name }) => name);
  const wanted = [...select.map((entry) => entry.replace(/^[+-]/, "")), ...exclude];
  // A name such as `mcp__server__tool` is known only once its server has answered.
  const unknown = wanted.find((name) => !/\*|__/.test(name) && !names.includes(name));
  if (unknown !== undefined)
    throw fail(`There is no tool "${unknown}".`, suggest(unknown, names, `The tools are: ${names.join(", ")}.`));
}

/** The tools to declare, and the others that stay within reach. `loaded` holds those that the session asked for. */
export function selectTools(
  all: readonly Candidate[],
  defaultTools: readonly string[] | undefined,
  selection: Selection,
  loaded: readonly string[] = [],
): { declared: Set<string>; deferred: Set<string> } {
  checkEntries(all, selection);
  const { select = [], exclude } = selection;
  const isAllowList = selection.select !== undefined && !select.some(isAdjustment);
  const wanted = isAllowList ? select : adjust(defaultNames(all, defaultTools, selection), select);
  const removed = new Set([...(defaultTools ?? []), ...select].filter((entry) => entry.startsWith("-")));
  const mayLoad = ({ name, builtin, family }: Candidate): boolean => {
    if (removed.has(`-${name}`)) return false;
    if (isAllowList) return family !== undefined && !select.some((entry) => entry.startsWith(family));
    return selection.defaults && (selection.builtin || !builtin);
  };
  const [declared, deferred] = [new Set<string>(), new Set<string>()];
  // `mcp__*` takes out the whole family, those whose names lack the prefix too.
  const isExcluded = ({ name, family }: Candidate): boolean =>
    among(exclude, name) || (family !== undefined && exclude.includes(`${family}*`));
  for (const tool of all.filter((candidate) => !isExcluded(candidate))) {
    const { name } = tool;
    // Under a list, a family's tool that the list does not name must be loaded first, whatever its exposure.
    const isWaiting = tool.isDeferred || (isAllowList && tool.family !== undefined);
    if (among(wanted, name) || (mayLoad(tool) && among(loaded, name))) declared.add(name);
    else if (isWaiting && mayLoad(tool)) deferred.add(name);
  }
  return { declared, deferred };
}
