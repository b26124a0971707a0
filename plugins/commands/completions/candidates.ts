import { Plugins, Settings, type Scope } from "tenon/plugin-api";
import { Catalog } from "tenon/plugin-api/catalog";
import { Commands, Flags, Frontends, type Flag } from "tenon/plugin-api/cli";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { manualPages } from "tenon/plugin-api/kit/plugin-paths";
import { leavesOf, settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { Models } from "tenon/plugin-api/models";
import { Roles } from "tenon/plugin-api/roles";
import { SCRIPTS } from "./scripts.ts";

export type Candidate = readonly [word: string, description?: string | undefined];
type FlagTable = ReadonlyMap<string, Partial<Flag>>;

async function models(scope: Scope): Promise<string[]> {
  const known = await (await scope.load(Models)).available(scope);
  return [...known.map(fullName), ...known.map(({ id }) => id)];
}

const keys = (scope: Scope): string[] => leavesOf(scope.use(Settings).schemas()).map(([path]) => path.join("."));
const plugins = (scope: Scope): string[] =>
  scope
    .use(Plugins)
    .all()
    .map(({ name }) => name);

/** By the name of a flag, or of a command's argument. */
const VALUES: Readonly<Record<string, (scope: Scope) => Iterable<string> | Promise<Iterable<string>>>> = {
  model: models,
  models,
  provider: async (scope) => (await scope.load(Catalog)).providers(scope).keys(),
  role: async (scope) =>
    (await (await scope.load(Roles)).list(scope)).filter(({ internal }) => !internal).map(({ name }) => name),
  preset: (scope) => Object.keys(settingAt("presets", scope) ?? {}),
  frontend: (scope) => scope.list(Frontends).keys(),
  topic: (scope) => [
    ...manualPages().keys(),
    ...[...scope.list(Commands).keys()].map((name) => name.split(" ")[0] ?? ""),
  ],
  shell: () => Object.keys(SCRIPTS),
  key: keys,
  set: keys,
  plugin: plugins,
  disable: plugins,
};

async function valuesOf(name: string, scope: Scope, choices?: readonly string[]): Promise<Candidate[]> {
  const values = choices ?? (await VALUES[name.endsWith("-model") ? "model" : name]?.(scope)) ?? [];
  return [...values].map((value) => [value]);
}

function flagTyped(word = "", flags: FlagTable): [string, Partial<Flag>] | undefined {
  return [...flags].find(
    ([name, { short, type }]) => type !== "boolean" && (word === `--${name}` || word === `-${short}`),
  );
}

/** What could stand for the last of a command line's words, which may be empty. */
export async function candidates(words: readonly string[], scope: Scope): Promise<Candidate[]> {
  const [before, typed = ""] = [words.slice(0, -1), words.at(-1)];
  if (before.includes("--")) return [];
  const general: FlagTable = new Map([...scope.list(Flags)].map(([name, { data }]) => [name, data]));
  const plain = before.filter((word, index) => !word.startsWith("-") && !flagTyped(before[index - 1], general));
  const path = plain.map((word) => `${word} `).join("");
  const commands = [...scope.list(Commands).values()];
  const command = commands
    .filter(({ name }) => path.startsWith(`${name} `))
    .toSorted((a, b) => a.name.length - b.name.length)
    .at(-1);
  const flags: FlagTable = new Map([...Object.entries(command?.data.flags ?? {}), ...general]);

  const joined = /^(--[\w-]+)=/.exec(typed);
  const [name, flag] = flagTyped(joined?.[1] ?? before.at(-1), flags) ?? [];
  if (name) return (await valuesOf(name, scope, flag?.choices)).map(([value]) => [(joined?.[0] ?? "") + value]);
  if (typed.startsWith("-")) return [...flags].map(([long, { description }]) => [`--${long}`, description]);

  const next = commands
    .filter((each) => each.name.startsWith(path))
    .map((each): Candidate =>
      each.name.includes(" ", path.length)
        ? [each.name.slice(path.length).split(" ")[0] ?? ""]
        : [each.name.slice(path.length), each.data.description],
    );
  const argument = command?.data.args?.match(/\w+/g)?.[plain.length - command.name.split(" ").length];
  return [...next, ...(await valuesOf(argument ?? "", scope))];
}
