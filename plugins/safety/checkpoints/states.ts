// What is at a path, as one string that can be compared and stored.
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "tenon/plugin-api";
import { ancestors } from "tenon/plugin-api/kit/paths";
import { MB } from "./settings.ts";
import type { Store } from "./store.ts";

/** `absent`, `directory <mode>`, `file <mode> <hash>`, `link 0 <hash>`, or `ignored` or `unread` with an identity. */
export type State = string;

export const ABSENT = "absent";

export const isDirectory = (state: State): boolean => state.startsWith("directory");
export const isFile = (state: State): boolean => state.startsWith("file");
export const isIgnored = (state: State): boolean => state.startsWith("ignored");
/** Too large, unreadable, or neither file, link nor directory. */
export const isUnread = (state: State): boolean => state.startsWith("unread");
export const isRecorded = (state: State): boolean => !isIgnored(state) && !isUnread(state);
export const modeOf = (state: State): number => Number(state.split(" ")[1]);
export const blobOf = (state: State): string | undefined => state.split(" ")[2];

/** Survives a rename, and no other change. */
export const identityOf = ({ ino, mtimeMs }: Stats): string => `${ino}:${mtimeMs}`;

const UNREACHABLE = new Set(["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG"]);

/** Nothing if the path has gone or is closed to this user. */
export function ifReachable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (UNREACHABLE.has(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

export const statsOf = (path: string): Stats | undefined =>
  ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));

/** Follows no link, and does not wait on a FIFO that has taken the file's place. */
export function readPlainFile(path: string): Buffer | undefined {
  const fd = ifReachable(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    return fstatSync(fd).isFile() ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** Stores the content, and returns the state. */
export function record(store: Store, path: string, stats: Stats): State {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return `directory ${mode}`;
  const target = stats.isSymbolicLink() && ifReachable(() => readlinkSync(path, "buffer"));
  if (target) return `link 0 ${store.put(target)}`;
  const bytes = stats.isFile() && stats.size <= store.limits.maxFileMb * MB && readPlainFile(path);
  return bytes ? `file ${mode} ${store.put(bytes)}` : `unread ${identityOf(stats)}`;
}

/** The link or file, if any, that stands where one of the path's parents should be. */
export const obstacleTo = (path: string): string | undefined =>
  ancestors(dirname(path)).findLast((parent) => statsOf(parent)?.isDirectory() === false);

/** Records one path as it is now. What lies behind a link is not at that path. */
export function observe(store: Store, path: string): State {
  const stats = statsOf(path);
  return stats && !obstacleTo(path) ? record(store, path, stats) : ABSENT;
}
