import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { TenonError } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";

const PIN_FILE = "pack.sha256";
const NEVER_HASHED = [".git", ".DS_Store"];

export const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

export const pinFile = (directory: string): string => join(directory, PIN_FILE);

/** With or without its prefix, in either case. */
export const normalHash = (text: string): string =>
  `sha256:${text
    .trim()
    .toLowerCase()
    .replace(/^sha256:/, "")}`;

export const readPin = (directory: string): string | undefined =>
  existsSync(pinFile(directory)) ? normalHash(readFileSync(pinFile(directory), "utf8")) : undefined;

/** Covers each file's path and bytes. A directory that is used in place has its `node_modules` left out. */
export function hashDirectory(root: string, { inPlace = false } = {}): string {
  const hash = createHash("sha256");
  const visit = (directory: string): void => {
    const entries = readdirSync(join(root, directory), { withFileTypes: true });
    for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = `${directory}${entry.name}`;
      if (path === PIN_FILE || NEVER_HASHED.includes(entry.name) || (inPlace && entry.name === "node_modules"))
        continue;
      if (entry.isDirectory()) visit(`${path}/`);
      else if (entry.isSymbolicLink()) hash.update(`link\0${path}\0${linkTarget(root, path)}\0`);
      else if (entry.isFile()) {
        const bytes = readFileSync(join(root, path));
        hash.update(`file\0${path}\0${bytes.length}\0`).update(bytes);
      }
    }
  };
  visit("");
  return `sha256:${hash.digest("hex")}`;
}

function linkTarget(root: string, path: string): string {
  const target = readlinkSync(join(root, path));
  if (isInside(root, resolve(root, dirname(path), target))) return target;
  throw new TenonError(`The link ${path} leads out of the package, where no hash can cover it.`, {
    code: "bad_package",
    remedy: "Put a copy of the file in its place.",
  });
}

export function demandHash(what: string, wanted: string, actual: string, remedy: string): void {
  if (wanted === actual) return;
  throw new TenonError(`The content of ${what} has changed: its hash should be ${wanted}, and is ${actual}.`, {
    code: "hash_mismatch",
    remedy,
  });
}
