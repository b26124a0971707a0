import { fileURLToPath } from "node:url";
import { messageOf, type Scope } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { BOM, diffOf, encodeText } from "tenon/plugin-api/kit/file-text";
import { realPathOf } from "tenon/plugin-api/kit/tool-paths";
import { ToolGuard, type ToolContext, type ToolOutput } from "tenon/plugin-api/tools";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { TextEdit, WorkspaceEdit } from "vscode-languageserver-types";
import type { Client } from "./client.ts";
import { sourceOf, withoutBom } from "./disk.ts";
import { nameOf, placeOf, type Query } from "./queries.ts";

const MAX_ROUNDS = 4;

export interface Change {
  /** `typed` is the path as the server has it, and `path` the real one. */
  readonly typed: string;
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

function editsByFile({ changes, documentChanges }: WorkspaceEdit): [uri: string, edits: TextEdit[]][] {
  if (!documentChanges) return Object.entries(changes ?? {});
  return documentChanges.map((change) => {
    if (!("edits" in change)) throw new Error("This rename would move files. Nothing was changed. Do it by hand.");
    return [change.textDocument.uri, change.edits.filter((edit) => "newText" in edit)];
  });
}

/** Edits fit only the text that they were made for, so the server is asked again until it had each file as it is. */
export async function planRename(query: Query, client: Client, scope: Scope): Promise<Change[]> {
  const { symbol, newName } = query;
  if (newName === undefined || /\s/.test(newName)) throw new Error("rename needs newName, without spaces.");
  const params = { ...(await placeOf(query, client, scope)), newName };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const edit = await client.connection.request<WorkspaceEdit | null>("textDocument/rename", params);
    const changes: Change[] = [];
    let wasBehind = false;
    for (const [uri, edits] of editsByFile(edit ?? {})) {
      const typed = fileURLToPath(uri);
      const before = await sourceOf(typed, scope);
      if (before === undefined) throw new Error(`${typed} is not UTF-8 text of up to 4 MB. Nothing was changed.`);
      wasBehind = client.show(typed, before) || wasBehind;
      const after = TextDocument.applyEdits(TextDocument.create(uri, "", 0, before), edits);
      if (after !== before) changes.push({ typed, path: await realPathOf(scope, typed), before, after });
    }
    if (wasBehind) continue;
    if (changes.length === 0) throw new Error(`The server cannot rename ${symbol} here.`);
    return changes;
  }
  throw new Error("The files keep changing, so nothing was renamed.");
}

export const diffOfAll = (changes: readonly Change[], scope: Scope): string =>
  changes.map(({ path, before, after }) => diffOf(nameOf(path, scope), before, after) ?? "").join("");

function replace(path: string, from: string, to: string, scope: Scope): Promise<string> {
  return scope.use(Files).update(path, (current) => {
    const text = current?.bytes.toString();
    if (text === undefined || withoutBom(text) !== from) throw new Error(`${path} has changed meanwhile.`);
    return encodeText((text.startsWith(BOM) ? BOM : "") + to);
  });
}

/** Every file changes or none does. The guards, permissions and checkpoints among them, see all the writes at once. */
export async function applyRename(
  query: Query,
  changes: readonly Change[],
  { scope, signal, callId }: ToolContext,
): Promise<ToolOutput> {
  const effects = changes.map(({ path, typed }) => ({
    kind: "write" as const,
    path,
    ...(typed !== path && { typed }),
  }));
  const refused = await scope.guard(ToolGuard, { id: callId, name: "lsp", input: { ...query }, effects, signal });
  if (refused) return { text: `Refused by ${refused.plugin}: ${refused.reason}`, isError: true, details: { refused } };
  signal.throwIfAborted();

  const done: Change[] = [];
  try {
    for (const change of changes) {
      await replace(change.path, change.before, change.after, scope);
      done.push(change);
    }
  } catch (cause) {
    for (const { path, before, after } of done) await replace(path, after, before, scope);
    throw new Error(`Nothing was renamed: ${messageOf(cause)}`, { cause });
  }
  const written = changes.map(({ path }) => path);
  return {
    text: `Renamed ${query.symbol} to ${query.newName} in these files. Read one again before you edit it.\n${written.map((path) => nameOf(path, scope)).join("\n")}`,
    details: { written, diff: diffOfAll(changes, scope) },
  };
}
