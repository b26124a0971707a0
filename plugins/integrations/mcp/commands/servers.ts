import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { Target } from "../client/contract.ts";
import { readConfig, type Config, type Configured } from "../config.ts";
import { targetOf } from "../connection.ts";
import { configFiles } from "../files.ts";

export const configOf = (scope: Scope): Promise<Config> => readConfig(configFiles(scope), scope);

export const wordsOf = (scope: Scope): string[] => [...scope.use(Args).positionals, ...scope.use(Args).literals];

export function targetHere({ name, entry }: Configured, scope: Scope): Target {
  const { cwd } = scope.use(Host);
  return targetOf(name, entry, { cwd, root: projectRoot(cwd) });
}

export function serverNamed(name: string, { servers, problems }: Pick<Config, "servers" | "problems">): Configured {
  const found = servers.find((server) => server.name === name);
  if (found) return found;
  const names = servers.map((server) => server.name);
  const remedy = [suggest(name, names, "`tenon mcp list` shows the servers."), ...problems].join("\n");
  throw new UsageError(`There is no MCP server "${name}".`, { code: "unknown_mcp_server", remedy });
}
