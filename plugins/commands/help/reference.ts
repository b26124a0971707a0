// Every command, flag, slash command and setting in the manifests, as roff or Markdown.
import { Host, Settings, type Scope, type SettingSchema } from "tenon/plugin-api";
import { commandGroups, commandRow, flagRows, flagSections, USAGE } from "tenon/plugin-api/kit/help-text";
import { leavesOf } from "tenon/plugin-api/kit/setting-schemas";
import { SlashCommands } from "tenon/plugin-api/slash";

interface Item {
  readonly term: string;
  readonly text: string;
  readonly flags?: readonly Item[];
}

const itemOf = ([term, text]: readonly [string, string]): Item => ({ term: term.trim().replace(/, +/, ", "), text });

function settingItem([keys, schema]: [string[], SettingSchema]): Item {
  const { description, enum: choices, append, userOnly } = schema;
  const isEmpty = ["[]", "{}", undefined].includes(JSON.stringify(schema.default));
  const facts = [
    description,
    Array.isArray(choices) && `One of ${choices.join(", ")}.`,
    !isEmpty && `Default: \`${JSON.stringify(schema.default)}\`.`,
    append && "Adds up.",
    userOnly && "User only.",
  ];
  return { term: keys.join("."), text: facts.filter((fact) => typeof fact === "string").join(" ") };
}

function sectionsOf(scope: Scope): [string, Item[]][] {
  const byTerm = (a: Item, b: Item): number => (a.term < b.term ? -1 : 1);
  const commands = [...commandGroups(scope).values()].flat();
  const slash = [...scope.list(SlashCommands).values()].map(({ name, data }) =>
    itemOf(commandRow({ name: `/${name}`, data })),
  );
  return [
    ["Commands", commands.map((command) => ({ ...itemOf(commandRow(command)), flags: flagRows(command).map(itemOf) }))],
    ["Flags", flagSections(scope).flatMap(([, rows]) => rows.map(itemOf))],
    ["Slash commands", slash.toSorted(byTerm)],
    ["Settings", leavesOf(scope.use(Settings).schemas()).map(settingItem).toSorted(byTerm)],
  ];
}

export function roff(scope: Scope): string {
  const text = (words: string): string =>
    `\\&${words.replaceAll("\\", "\\e").replaceAll("-", "\\-").replace(/\s+/g, " ")}`;
  const entry = ({ term, text: meaning, flags = [] }: Item): string[] => [
    `.TP\n\\fB${text(term)}\\fR\n${text(meaning)}`,
    ...(flags.length > 0 ? [".RS", ...flags.flatMap(entry), ".RE"] : []),
  ];
  const lines = [
    `.TH TENON 1 "" "tenon ${scope.use(Host).version}"`,
    ".SH NAME\ntenon \\- a coding agent for the terminal",
    `.SH SYNOPSIS\n${USAGE.map(text).join("\n.br\n")}`,
    ...sectionsOf(scope).flatMap(([title, items]) => [`.SH ${title.toUpperCase()}`, ...items.flatMap(entry)]),
    ".SH EXIT STATUS\n0 when done, 1 on a failure, 2 for wrong usage or settings,\n130 when interrupted.",
    ".SH SEE ALSO\n.B tenon help topics",
  ];
  return `${lines.join("\n")}\n`;
}

export function markdown(scope: Scope): string {
  const text = (words: string): string =>
    words.replace(/`[^`]*`|[*_<[\\]/g, (found) => (found.length > 1 ? found : `\\${found}`));
  const entry = (indent: string, { term, text: meaning, flags = [] }: Item): string[] => [
    `${indent}- \`${term}\` ${text(meaning)}`.trimEnd(),
    ...flags.flatMap((flag) => entry("  ", flag)),
  ];
  const sections = sectionsOf(scope).map(
    ([title, items]) => `## ${title}\n\n${items.flatMap((item) => entry("", item)).join("\n")}\n`,
  );
  return ["# Reference\n\n`tenon man --markdown` makes this page from the plugins' manifests.\n", ...sections].join(
    "\n",
  );
}
