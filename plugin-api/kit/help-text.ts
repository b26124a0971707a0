// Help is built from manifests, so no plugin with a manifest runs for it.
import { Commands, Flags, type CommandData, type Flag } from "../cli.ts";
import type { Scope } from "../scope.ts";
import { columns } from "./report.ts";

interface Described {
  readonly name: string;
  readonly data: Partial<CommandData>;
}

export const USAGE = ["tenon [flags] [--] [@files...] [prompts...]", "tenon <command> [flags]"];

export function flagRow(
  name: string,
  { short, type, value, optionalValue, choices, description = "" }: Partial<Flag>,
): [string, string] {
  const label = choices?.join("|") ?? value ?? type;
  const argument = type === "boolean" ? "" : optionalValue ? ` [${label}]` : ` <${label}>`;
  return [`${(short ? `-${short},` : "").padEnd(6)}--${name}${argument}`, description];
}

export const commandRow = ({ name, data }: Described): [string, string] => [
  `${name} ${data.args ?? ""}`.trim(),
  data.description ?? "",
];

export const flagRows = ({ data }: Described): [string, string][] =>
  Object.entries(data.flags ?? {}).map(([name, flag]) => flagRow(name, flag));

/** By their first word, in alphabetical order. */
export function commandGroups(scope: Scope): Map<string, Described[]> {
  const groups = new Map<string, Described[]>();
  for (const command of scope.list(Commands).values()) {
    const [word = ""] = command.name.split(" ");
    groups.set(word, [...(groups.get(word) ?? []), command]);
  }
  return new Map([...groups].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

/** The flags that every run takes, under the plugin that owns them. */
export function flagSections(scope: Scope): [string, [string, string][]][] {
  const flags = [...scope.list(Flags).values()];
  return [...new Set(flags.map(({ plugin }) => plugin))].map((owner) => [
    owner === "tenon" ? "Flags" : `Flags of ${owner}`,
    flags.filter(({ plugin }) => plugin === owner).map(({ name, data }) => flagRow(name, data)),
  ]);
}

const section = (title: string, rows: readonly string[][]): string =>
  rows.length > 0 ? `\n${title}:\n${columns(rows, "  ")}` : "";

/** For a command, the commands under those words, or both. Nothing if there are none. */
export function commandHelp(scope: Scope, words: string): string | undefined {
  const command = scope.list(Commands).get(words);
  const under = [...scope.list(Commands).values()].filter(({ name }) => name.startsWith(`${words} `));
  const more = section("Commands", under.map(commandRow));
  if (!command) return more ? `Usage: tenon ${words} <command> [flags]\n${more}` : undefined;
  const [usage, description] = commandRow(command);
  return `Usage: tenon ${usage} [flags]\n\n${columns([[`${description}.`]])}${section("Flags", flagRows(command))}${more}`;
}

function groupRow([word, commands]: [string, Described[]]): string[] {
  if (commands.length === 1 && commands[0]) return commandRow(commands[0]);
  const under = [...new Set(commands.flatMap(({ name }) => name.split(" ")[1] ?? []))].join(", ");
  const own = commands.find(({ name }) => name === word);
  return own ? [`${word} [...]`, `${own.data.description}. Also: ${under}`] : [`${word} ...`, under];
}

export function generalHelp(scope: Scope): string {
  return [
    `Usage: ${USAGE.join("\n       ")}\n`,
    section("Commands", [...commandGroups(scope)].map(groupRow)),
    ...flagSections(scope).map(([title, rows]) => section(title, rows)),
    "\n`tenon help <command>` describes a command, and `tenon help topics` lists the pages of the manual.\n",
  ].join("");
}
