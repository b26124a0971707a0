import type { Scope } from "tenon/plugin-api";
import { Commands, Flags, type Flag } from "tenon/plugin-api/cli";
import { columns } from "tenon/plugin-api/kit/report";
import type { CommandEntry, CommandLine } from "./command-line.ts";

function flagRow(
  name: string,
  { short, type, value, optionalValue, choices, description = "" }: Partial<Flag>,
): string[] {
  const label = choices?.join("|") ?? value ?? type;
  const argument = type === "boolean" ? "" : optionalValue ? ` [${label}]` : ` <${label}>`;
  return [`${(short ? `-${short},` : "").padEnd(6)}--${name}${argument}`, description];
}

function section(title: string, rows: readonly string[][]): string {
  return rows.length > 0 ? `\n${title}:\n${columns(rows, "  ")}` : "";
}

const commandRow = ({ name, data }: CommandEntry): string[] => [
  `${name} ${data.args ?? ""}`.trim(),
  data.description ?? "",
];

/** Built from manifests, so no plugin with a manifest runs for it. */
export function helpText(scope: Scope, { command, group }: CommandLine["reading"]): string {
  if (command) {
    const [usage, description] = commandRow(command);
    const flags = Object.entries(command.data.flags ?? {}).map(([name, flag]) => flagRow(name, flag));
    return `Usage: tenon ${usage} [flags]\n\n${columns([[`${description}.`]])}${section("Flags", flags)}`;
  }
  if (group.length > 0) return `Usage: tenon <command> [flags]\n${section("Commands", group.map(commandRow))}`;

  const flags = [...scope.list(Flags).values()];
  const flagSections = [...new Set(flags.map(({ plugin }) => plugin))].map((owner) =>
    section(
      owner === "tenon" ? "Flags" : `Flags of ${owner}`,
      flags.filter(({ plugin }) => plugin === owner).map(({ name, data }) => flagRow(name, data)),
    ),
  );
  return [
    "Usage: tenon [flags] [--] [@files...] [prompts...]\n       tenon <command> [flags]\n",
    section("Commands", [...scope.list(Commands).values()].map(commandRow)),
    ...flagSections,
  ].join("");
}
