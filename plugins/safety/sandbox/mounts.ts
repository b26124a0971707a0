import { join } from "node:path";
import { entryAt } from "tenon/plugin-api/kit/links";
import { isInside } from "tenon/plugin-api/kit/paths";
import { isWithin, type Policy } from "./backend.ts";

export const CACHE = "/tmp/.cache";

/** bubblewrap's arguments for a policy. `scratch` holds the private `tmp`, and `mask`, which nobody may open. */
export function mountArguments(policy: Policy, scratch: string, cache: string): string[] {
  const { writable, pinned, readOnly, hidden } = policy;
  const shown = [...writable, ...readOnly];
  const isVisible = (path: string): boolean => !isInside("/tmp", path) || isWithin(shown, path);
  // The way to a workspace under /tmp must not lead through directories that a command can replace with links.
  const ways = shown.flatMap((path) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? []).filter((way) => !isVisible(way));
  const mounts = new Map<string, string[]>([["/tmp", ["--bind", join(scratch, "tmp")]]]);
  for (const path of [...writable, ...pinned]) mounts.set(path, ["--bind", path]);
  for (const path of readOnly) mounts.set(path, ["--ro-bind", path]);
  for (const path of [...ways, ...hidden.filter(isVisible)]) {
    mounts.set(path, entryAt(path)?.isDirectory() ? ["--tmpfs"] : ["--ro-bind", join(scratch, "mask")]);
  }
  mounts.set(CACHE, ["--bind", cache]);
  const ordered = [...mounts].toSorted(([a], [b]) => a.length - b.length);
  return [
    // This leaves /proc read-only too: even without capabilities, root could write the kernel's settings there.
    ["--ro-bind", "/", "/", "--dev", "/dev"],
    ...ordered.map(([path, how]) => [...how, path]),
    ...ordered.filter(([, [how]]) => how === "--tmpfs").map(([path]) => ["--remount-ro", path]),
  ].flat();
}
