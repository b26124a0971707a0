import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { Scope } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { oneLine } from "tenon/plugin-api/kit/text";
import { realPathOf } from "tenon/plugin-api/kit/tool-paths";
import { Permissions } from "tenon/plugin-api/permissions";
import type { ToolContext } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Location, Position } from "vscode-languageserver-types";
import type { Client } from "./client.ts";
import { uriOf } from "./connection.ts";
import { linesOf, sourceOf } from "./disk.ts";

const MAX_PLACES = 200;

export interface Query {
  readonly action: "definition" | "references" | "rename";
  readonly path: string;
  readonly line: number;
  readonly symbol: string;
  readonly occurrence?: number;
  readonly newName?: string;
}

export interface Place {
  readonly textDocument: { readonly uri: string };
  readonly position: Position;
}

export function nameOf(path: string, scope: Scope): string {
  const { cwd, root } = scope.use(Workspace);
  return isInside(root, path) ? relative(cwd, path) : path;
}

/** Finds the symbol, and brings the server up to date. */
export async function placeOf(
  { path: typed, line, symbol, occurrence = 1 }: Query,
  client: Client,
  scope: Scope,
): Promise<Place> {
  const path = await realPathOf(scope, typed);
  const text = await sourceOf(path, scope);
  if (text === undefined) throw new Error(`${typed} does not exist, or is not UTF-8 text of up to 4 MB.`);
  const source = linesOf(text)[line - 1] ?? "";
  const word = new RegExp(`(?<![\\p{L}\\d_$])${symbol.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?![\\p{L}\\d_$])`, "gu");
  const start = [...source.matchAll(word)][occurrence - 1]?.index;
  if (start === undefined)
    throw new Error(`${symbol} is not on line ${line} of ${typed}, which is: ${oneLine(source, 200)}`);
  client.isStale = true;
  await client.refresh();
  client.show(path, text);
  // Of `a.b`, it is `b` that is meant.
  const character = start + symbol.search(/[^.:]*$/);
  return { textDocument: { uri: uriOf(path) }, position: { line: line - 1, character } };
}

/** A place is quoted only if its file is free to read. */
export async function locate(query: Query, client: Client, { scope, signal }: ToolContext): Promise<string> {
  const params = { ...(await placeOf(query, client, scope)), context: { includeDeclaration: true } };
  const found = await client.connection.request<Location | Location[] | null>(`textDocument/${query.action}`, params);
  const places = [found ?? []].flat().filter(({ uri }) => uri.startsWith("file:"));
  const permissions = scope.has(Permissions) ? await scope.load(Permissions) : undefined;
  const texts = new Map<string, string[]>();
  const listed: string[] = [];
  for (const { uri, range } of places.slice(0, MAX_PLACES)) {
    const path = await realPathOf(scope, fileURLToPath(uri));
    if (!texts.has(path)) {
      const isFree = await permissions?.allows({ name: "lsp", effects: [{ kind: "read", path }], signal }, scope);
      texts.set(path, linesOf((isFree && (await sourceOf(path, scope))) || ""));
    }
    const source = oneLine(texts.get(path)?.[range.start.line] ?? "", 200);
    listed.push(`${nameOf(path, scope)}:${range.start.line + 1}${source && `: ${source}`}`);
  }
  if (places.length > MAX_PLACES) listed.push(`And ${places.length - MAX_PLACES} more.`);
  return listed.join("\n") || `The server knows of no ${query.action} of ${query.symbol}.`;
}
