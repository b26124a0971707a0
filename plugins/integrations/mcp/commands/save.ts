import { join } from "node:path";
import { Settings, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { editJsonc, type Change } from "tenon/plugin-api/kit/jsonc-edit";
import { findFile } from "tenon/plugin-api/kit/user-files";
import { parseConfig } from "../config.ts";
import { badEntry, namespaceOf } from "../entry.ts";
import { FILE, type ConfigFile } from "../files.ts";

export type Layer = ConfigFile["layer"];

export const chosenLayer = (scope: Scope): Layer => (scope.use(Args).has("local") ? "project" : "user");

export function fileOf(scope: Scope, layer: Layer): string {
  const directory = scope.use(Settings).directoryOf(layer);
  return findFile(directory, FILE) ?? join(directory, FILE);
}

/** Edits mcp.json under a lock, keeping its comments. The paths of the changes start at a server's name. */
export function saveServers(
  scope: Scope,
  layer: Layer,
  changesTo: (servers: Record<string, unknown>) => readonly Change[],
): Promise<string> {
  return scope.use(Settings).saveBeside(layer, FILE, (text) => {
    const changes = changesTo(parseConfig(text, fileOf(scope, layer)).servers);
    return editJsonc(
      text,
      changes.map(({ path, value }) => ({ path: ["mcpServers", ...path], value })),
    );
  });
}

export function refuseClash(name: string, others: readonly string[]): void {
  const rival = others.find((other) => other !== name && namespaceOf(other) === namespaceOf(name));
  if (rival) throw badEntry(`its tools would have the same names as those of ${rival}`);
}
