import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { explain, Host, messageOf, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { MB } from "tenon/plugin-api/kit/limits";
import { projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { readOptionalFile, readUserFile } from "tenon/plugin-api/kit/user-files";
import type { McpServer } from "tenon/plugin-api/mcp";
import { parseConfig } from "../config.ts";
import { complete, readEntry } from "../entry.ts";
import { legalName, ownForm, PROJECT_FILES, serversIn, userFiles } from "./foreign.ts";
import { chosenLayer, fileOf, refuseClash, saveServers } from "./save.ts";
import { wordsOf } from "./servers.ts";
import { addressOf } from "./status.ts";

interface Outcome {
  readonly name: string;
  readonly from: string;
  readonly status: "imported" | "kept" | "failed";
  readonly notes: readonly string[];
  readonly entry?: McpServer;
}

function readServers(file: string, project: string, isNamed: boolean): [string, unknown][] {
  // Claude Code keeps its history of prompts in the same file.
  const servers = serversIn(parseJsonc(readUserFile(file, { maxBytes: 128 * MB }), file), project);
  if (servers || !isNamed) return servers ?? [];
  throw new UsageError(`${file} has no "mcpServers" or "servers" object.`, { code: "no_mcp_servers" });
}

async function convert(
  [given, raw]: [string, unknown],
  from: string,
  taken: readonly string[],
  scope: Scope,
): Promise<Outcome> {
  const name = legalName(given) || given;
  const notes = new Set(name === given ? [] : [`was "${given}"`]);
  try {
    const entry = complete(
      await readEntry(
        name,
        ownForm(raw, (text) => notes.add(text)),
        scope,
      ),
    );
    refuseClash(name, taken);
    if (taken.includes(name))
      return { name, from, status: "kept", notes: [...notes, "a server already has this name"] };
    return { name, from, status: "imported", notes: [...notes], entry };
  } catch (error) {
    return { name, from, status: "failed", notes: [messageOf(error)] };
  }
}

/** A project's files may come from a stranger, so they are read only when they are named. */
export async function importServers(scope: Scope): Promise<number> {
  const [{ cwd, env }, args, layer] = [scope.use(Host), scope.use(Args), chosenLayer(scope)];
  const [project, file, isDry] = [projectRoot(cwd), fileOf(scope, layer), args.has("dry-run")];
  const named = wordsOf(scope).map((path) => resolveTyped(path, cwd));
  const sources =
    named.length > 0 ? named : userFiles(env["HOME"] || homedir(), env).filter((path) => existsSync(path));
  const existing = Object.keys(parseConfig(readOptionalFile(file), file).servers);
  const taken = args.has("replace") ? [] : existing;
  const [outcomes, problems]: [Outcome[], string[]] = [[], []];
  for (const source of sources) {
    try {
      for (const server of readServers(source, project, named.length > 0)) {
        const outcome = await convert(server, source, taken, scope);
        if (outcome.entry) taken.push(outcome.name);
        outcomes.push(outcome);
      }
    } catch (error) {
      if (named.length > 0) throw error;
      problems.push(explain(error));
    }
  }
  const changes = outcomes.flatMap(({ name, entry }) => (entry ? [{ path: [name], value: entry }] : []));
  if (changes.length > 0 && !isDry) await saveServers(scope, layer, () => changes);

  const servers = outcomes.map(({ entry, ...outcome }) => ({ ...outcome, address: entry && addressOf(entry) }));
  const unread =
    named.length > 0 ? [] : PROJECT_FILES.map((name) => join(project, name)).filter((path) => existsSync(path));
  const verbs = { imported: isDry ? "Would import" : "Imported", kept: "Skipped", failed: "Cannot import" };
  const lines = [
    ...servers.flatMap(({ name, status, address, notes }) => [
      `${verbs[status]} ${name}${address ? `: ${address}` : ""}`,
      ...notes.map((note) => `  ${note}`),
    ]),
    ...problems,
    changes.length === 0 ? "Nothing to import." : isDry ? "Nothing was saved." : `Saved in ${file}.`,
    ...unread.map((path) => `This project has ${path}. If you trust it, name it: tenon mcp import --local <file>`),
  ];
  printReport(scope, { file, servers, problems }, `${lines.join("\n")}\n`);
  return problems.length > 0 || outcomes.some(({ status }) => status === "failed") ? 1 : 0;
}
