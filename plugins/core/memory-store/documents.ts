import { readdirSync, readFileSync, realpathSync, statSync, type Stats } from "node:fs";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import picomatch from "picomatch";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { SECRET_FILES } from "tenon/plugin-api/kit/secret-files";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { decodeText } from "tenon/plugin-api/kit/text";
import { Processes } from "tenon/plugin-api/processes";

const MAX_FILES = 50_000;
const PASSAGE = { usual: 800, longest: 2000 };

/** Nothing for what is gone or out of reach. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The change time moves with a file's mode too, so one that becomes readable is taken in. */
const versionOf = ({ size, mtimeMs, ctimeMs }: Stats): string => `${size} ${mtimeMs} ${ctimeMs}`;

/** The version of each file, by path. Hidden, ignored, linked, secret and very large files are left out, as are tenon's own. */
export async function listDocuments(scope: Scope, directory: string): Promise<Map<string, string>> {
  // A command may have put a link in the folder's place.
  if (!attempt(() => realpathSync.native(directory) === directory && readdirSync(directory))) return new Map();
  const { rgPath } = await import("@vscode/ripgrep");
  const argv = [rgPath, "--no-config", "--files", "--null", "--no-require-git", "--max-filesize=5M"] as const;
  const child = await (await scope.load(Processes)).spawn({ argv, cwd: directory, owner: scope });
  child.stdin.end();
  child.stderr.resume();
  const paths = (await readAll(child.stdout)).split("\0").filter(Boolean);
  if (paths.length > MAX_FILES) {
    throw new UsageError(`${directory} has ${paths.length} files; a knowledge base holds up to ${MAX_FILES}.`, {
      code: "too_many_files",
    });
  }
  const isSecret = picomatch([...SECRET_FILES], { dot: true, flags: "is" });
  const home = realpathSync.native(scope.use(Host).home);
  const isOwn = (path: string): boolean => isInside(directory, home) && isInside(home, path);
  return new Map(
    paths.flatMap((name) => {
      const path = join(directory, name);
      const stats = isSecret(path) || isOwn(path) ? undefined : attempt(() => statSync(path));
      return stats ? [[path, versionOf(stats)]] : [];
    }),
  );
}

/** A text file in pieces, cut at headings and blank lines where possible. */
export function passagesOf(path: string): { line: number; text: string }[] {
  const bytes = attempt(() => readFileSync(path));
  if (!bytes || bytes.includes(0)) return [];
  const passages = [{ line: 1, text: "" }];
  for (const [index, line] of withoutSecrets(decodeText(bytes)).split("\n").entries()) {
    for (const piece of `${line}\n`.match(new RegExp(`[^]{1,${PASSAGE.longest}}`, "gu")) ?? []) {
      const last = passages.at(-1) ?? { text: "" };
      const limit = piece.startsWith("#") ? PASSAGE.usual / 4 : piece === "\n" ? PASSAGE.usual : PASSAGE.longest;
      if (last.text.length + piece.length > limit) passages.push({ line: index + 1, text: piece });
      else last.text += piece;
    }
  }
  return passages.filter(({ text }) => text.trim() !== "");
}
