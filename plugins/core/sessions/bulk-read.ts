import { setFlagsFromString } from "node:v8";

/**
 * Runs a read whose results all stay alive. V8 would copy them again at each doubling of its young generation,
 * so it is told to grow that in one step. The flag is put back, since V8 rejects code caches while it differs.
 */
export function inBulk<T>(read: () => T): T {
  setFlagsFromString("--semi-space-growth-factor=16");
  try {
    return read();
  } finally {
    setFlagsFromString("--semi-space-growth-factor=2");
  }
}
