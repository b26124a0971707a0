import { explain, messageOf, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord } from "tenon/plugin-api/kit/records";
import { McpServers, type McpServer } from "tenon/plugin-api/mcp";
import { badEntry, complete, namespaceOf, readEntry } from "./entry.ts";
import type { ConfigFile } from "./files.ts";

export interface Configured {
  readonly name: string;
  readonly entry: McpServer;
  /** The file, or the plugin, that had the last word. */
  readonly source: string;
  readonly layer?: ConfigFile["layer"];
}

export interface Config {
  readonly servers: readonly Configured[];
  readonly autoEnableCodemode: boolean;
  /** One for each file or entry that was left out. */
  readonly problems: readonly string[];
}

const TOP_LEVEL = ["mcpServers", "autoEnableCodemode", "$schema"];
const OVERRIDES = ["enabled", "exposure", "toolExposure"];

export function parseConfig(
  text: string,
  path: string,
): { servers: Record<string, unknown>; auto: boolean | undefined } {
  const root = parseJsonc(text, path) ?? {};
  if (!isRecord(root)) throw badEntry(`${path} must hold an object with "mcpServers"`);
  const stray = Object.keys(root).find((key) => !TOP_LEVEL.includes(key));
  if (stray !== undefined)
    throw badEntry(`${path} has the key "${stray}", but servers belong under "mcpServers" (see \`tenon mcp import\`)`);
  const [servers, auto] = [root["mcpServers"] ?? {}, root["autoEnableCodemode"] ?? undefined];
  if (!isRecord(servers)) throw badEntry(`${path}: mcpServers must be an object, with a key for each server`);
  if (auto !== undefined && typeof auto !== "boolean")
    throw badEntry(`${path}: autoEnableCodemode must be true or false`);
  return { servers, auto };
}

function merged(entry: McpServer, earlier: Configured | undefined): McpServer {
  const isOverride = earlier && Object.keys(entry).every((key) => OVERRIDES.includes(key));
  return isOverride ? { ...earlier.entry, ...entry } : complete(entry);
}

/** Plugins' servers, then the user's, then the project's. */
export async function readConfig(files: readonly ConfigFile[], scope: Scope): Promise<Config> {
  const servers = new Map<string, Configured>();
  const problems: string[] = [];
  let autoEnableCodemode = true;

  async function add(name: string, raw: unknown, from: Pick<Configured, "source" | "layer">): Promise<void> {
    const earlier = servers.get(namespaceOf(name));
    const isClash = earlier && earlier.name !== name;
    try {
      if (isClash) throw badEntry(`its tools would have the same names as those of ${earlier.name}`);
      const entry = merged(await readEntry(name, await raw, scope), earlier);
      servers.set(namespaceOf(name), { name, entry, ...from });
    } catch (error) {
      // The entry may have been meant to turn the earlier one off, or to point it elsewhere.
      if (!isClash) servers.delete(namespaceOf(name));
      problems.push(`${from.source}: left out the MCP server "${name}": ${messageOf(error)}`);
    }
  }

  for (const one of scope.list(McpServers).values()) await add(one.name, one.load(), { source: one.plugin });
  for (const { layer, path, read } of files) {
    try {
      const parsed = parseConfig(read(), path);
      autoEnableCodemode = parsed.auto ?? autoEnableCodemode;
      for (const [name, raw] of Object.entries(parsed.servers)) await add(name, raw, { source: path, layer });
    } catch (error) {
      problems.push(explain(error));
    }
  }
  return { servers: [...servers.values()], autoEnableCodemode, problems };
}
