import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { entryAt } from "tenon/plugin-api/kit/links";
import { namesIn, smallText } from "./git-layout.ts";

/** What `git init`, `clone`, `remote` and `submodule` write. None of it names a program or more configuration. */
const INERT = new RegExp(
  `^(?:${[
    "core\\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree|autocrlf|eol|sparsecheckout\\w*)",
    "remote\\.(?:url|pushurl|fetch|mirror|tagopt|promisor|partialclonefilter)",
    "branch\\.(?:remote|merge|rebase)",
    "submodule\\.(?:url|active|branch)",
    "user\\.(?:name|email)",
    "extensions\\.\\w+|(?:commit|tag)\\.gpgsign|init\\.defaultbranch|pull\\.rebase|gc\\.auto",
  ].join("|")})$`,
  "i",
);

/** Renames something so that nothing obeys it. It is never deleted, since the user may have made it meanwhile. */
export function setAside(path: string): string {
  const aside = `${path}.blocked-${randomHex(6)}`;
  renameSync(path, aside);
  return aside;
}

/** Keeps only the lines that are plainly harmless, so no quirk of git's syntax can hide a setting. */
function inertConfig(text: string): string {
  let section = "";
  const isInert = (line: string): boolean => {
    const header = /^[ \t]*\[(\w+)(?: "[^"\\\r\0]*")?\][ \t]*\r?$/.exec(line);
    if (header) section = header[1] ?? "";
    const key = /^[ \t]*(\w+)[ \t]*=[^\\\r\0]*\r?$/.exec(line)?.[1];
    return header !== null || /^[ \t]*(?:[#;][^\\\r\0]*)?\r?$/.test(line) || INERT.test(`${section}.${key}`);
  };
  return text.split("\n").filter(isInert).join("\n");
}

/** Takes the hooks and the active settings out of a repository that a command made. Returns where they went. */
export function disarm(gitDir: string): string[] {
  const moved: string[] = [];
  for (const file of ["config", "config.worktree"].map((name) => join(gitDir, name))) {
    const stats = entryAt(file);
    if (!stats) continue;
    const text = stats.isFile() ? smallText(file) : undefined;
    const inert = inertConfig(text ?? "");
    if (inert === text) continue;
    moved.push(setAside(file));
    writeFileSync(file, inert, { flag: "wx" });
  }
  const hooks = join(gitDir, "hooks");
  const stats = entryAt(hooks);
  const isListable = stats?.isDirectory() && (stats.mode & 0o500) === 0o500;
  if (stats && (!isListable || namesIn(hooks).some((name) => !name.endsWith(".sample")))) moved.push(setAside(hooks));
  return moved;
}
