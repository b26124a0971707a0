import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  type Stats,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../errors.ts";
import { randomHex } from "./ids.ts";

/**
 * Gives a real path new content in one step, keeping its mode and owner. write-file-atomic is not used
 * because it accepts a short write, and so puts a truncated file in place when the disk fills up.
 */
export function replaceFile(path: string, content: string | Uint8Array, modeIfNew = 0o666): void {
  const before = statSync(path, { throwIfNoEntry: false });
  const temporary = join(dirname(path), `.tenon-${randomHex(12)}.tmp`);
  const fd = openSync(temporary, "wx", before ? 0o600 : modeIfNew);
  try {
    writeFileSync(fd, content);
    if (before) copyAccess(fd, before);
    fsyncSync(fd);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}

function copyAccess(fd: number, { uid, gid, mode }: Stats): void {
  try {
    fchownSync(fd, uid, gid);
  } catch (error) {
    // Only root may give a file away.
    if (codeOf(error) !== "EPERM" && codeOf(error) !== "EINVAL") throw error;
  }
  fchmodSync(fd, mode & 0o7777);
}
