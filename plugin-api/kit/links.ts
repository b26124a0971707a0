import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { isAbsolute, join } from "node:path";

const MAX_LINKS = 40;

/** What is at a path, without following a last link. Nothing if it is absent or out of reach. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, whether or not anything is there, and the links on the way with their targets. */
export function followLinks(start: string): { path: string; links: Map<string, string> } {
  const links = new Map<string, string>();
  const names = start.split("/");
  let [path, followed] = ["/", 0];
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(path, name);
    if (entryAt(next)?.isSymbolicLink() && followed++ < MAX_LINKS) {
      const target = readlinkSync(next);
      links.set(next, target);
      names.unshift(...target.split("/"));
      if (isAbsolute(target)) path = "/";
    } else path = next;
  }
  return { path, links };
}
