import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf } from "tenon/plugin-api";

const MAX_LINKS = 40;

const CAUSES: Readonly<Record<string, string>> = {
  ENOTDIR: "a part of it is a file, not a directory",
  ELOOP: "its links lead in a circle",
};

/** Names that a model cannot tell apart: composed and decomposed accents, kinds of space and apostrophe. */
const looks = (name: string): string =>
  name
    .normalize("NFC")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[\u2018\u2019]/g, "'");

/** Like realpath, but the end of the path need not exist. A dangling link leads to its target. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    const cause = links > MAX_LINKS ? CAUSES["ELOOP"] : CAUSES[codeOf(error) ?? ""];
    if (cause) throw new Error(`Cannot use ${path}: ${cause}. Check the path.`, { cause: error });
    if (codeOf(error) !== "ENOENT") throw error;
  }
  const directory = realPath(dirname(path), links);
  const exact = join(directory, basename(path));
  const stats = lstatSync(exact, { throwIfNoEntry: false });
  if (stats) return stats.isSymbolicLink() ? realPath(resolve(directory, readlinkSync(exact)), links + 1) : exact;
  const twin = lookalike(directory, basename(path));
  return twin === undefined ? exact : realPath(join(directory, twin), links + 1);
}

function lookalike(directory: string, name: string): string | undefined {
  if (/^[\w.+-]*$/.test(name) || !existsSync(directory) || !statSync(directory).isDirectory()) return undefined;
  const [first, ...others] = readdirSync(directory).filter((entry) => looks(entry) === looks(name));
  return others.length === 0 ? first : undefined;
}
