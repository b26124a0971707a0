import { Session } from "../agent.ts";
import { Files, type FileInfo } from "../files.ts";
import type { ToolResultMessage } from "../messages.ts";
import type { Scope } from "../scope.ts";
import type { Entry } from "../sessions.ts";
import { Workspace } from "../workspace.ts";

const MAX_PREVIEW_BYTES = 32 * 1024 * 1024;

/** The real path that a tool's argument means in a session. */
export function realPathOf(scope: Scope, path: string): Promise<string> {
  return scope.use(Files).resolve(path, scope.use(Workspace).cwd);
}

/** Like `realPathOf`, for a path that must be a file or directory that exists. */
export async function existingPath(scope: Scope, typed: string): Promise<FileInfo & { readonly path: string }> {
  const path = await realPathOf(scope, typed);
  const info = await scope.use(Files).stat(path);
  if (!info)
    throw new Error(`${typed} does not exist (looked for ${path}). List its directory, or search for the name.`);
  if (info.kind !== "other") return { ...info, path };
  throw new Error(`${typed} is a pipe, socket or device, and reading it could block. Use bash with a timeout.`);
}

/** A file's bytes, or nothing if there is no such file. */
export async function contentOf(scope: Scope, typed: string): Promise<Buffer | undefined> {
  const [files, path] = [scope.use(Files), await realPathOf(scope, typed)];
  const info = await files.stat(path);
  if (info?.kind !== "file") return undefined;
  if (info.size > MAX_PREVIEW_BYTES) throw new Error(`${typed} is too large to compare.`);
  return files.read(path, 0, info.size);
}

function resultIn(entry: Entry | undefined): ToolResultMessage | undefined {
  if (entry?.type === "custom" && entry.customType === "nested_result") return entry.data as ToolResultMessage;
  return entry?.type === "message" && entry.message.role === "toolResult" ? entry.message : undefined;
}

/** Throws if the model saw this file earlier in the session and it has changed since. */
export function assertUnchanged(scope: Scope, path: string, version: string): void {
  const { entries } = scope.use(Session).log;
  for (let index = entries.length - 1; index >= 0; index--) {
    const file = resultIn(entries[index])?.details?.file;
    if (!file || file.path !== path) continue;
    if (file.version === version) return;
    throw new Error(`${path} has changed since you last saw it, so nothing was written. Read it again first.`);
  }
}
