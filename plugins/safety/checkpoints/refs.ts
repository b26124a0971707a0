import { readdirSync } from "node:fs";
import { join } from "node:path";
import { TenonError } from "tenon/plugin-api";
import { readLine, type Repository } from "./git.ts";
import { ifReachable, statsOf } from "./states.ts";

/** Object ids by name: `HEAD`, `heads/main`, `remotes/origin/main`, `stash/0`. */
export type Refs = Readonly<Record<string, string>>;

const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;
/** The names come from files that the model can write, and become paths when they are recovered. */
const BAD_NAME = /(?:^|\/)(?:\.|\/|$)|\.lock$|[\s\0]/;

/** Reads the files themselves: it takes no process, and git would obey the repository's config. */
export function readRefs({ gitDir, commonDir }: Repository): Refs {
  if (statsOf(join(commonDir, "reftable"))) {
    throw new TenonError("its refs are in the reftable format", { code: "not_recordable" });
  }
  const linesOf = (name: string): string[][] =>
    readLine(join(commonDir, name))
      ?.split("\n")
      .map((line) => line.split(" ")) ?? [];
  const refs = new Map<string, string | undefined>();
  for (const [id, name] of linesOf("packed-refs"))
    if (name?.startsWith("refs/")) refs.set(name.slice("refs/".length), id);
  for (const name of filesUnder(join(commonDir, "refs"))) refs.set(name, readLine(join(commonDir, "refs", name)));

  const stashes = new Set([
    refs.get("stash"),
    ...linesOf("logs/refs/stash")
      .map(([, id]) => id)
      .reverse(),
  ]);
  refs.delete("stash");
  [...stashes].filter(Boolean).forEach((id, index) => refs.set(`stash/${index}`, id));
  const head = readLine(join(gitDir, "HEAD"));
  refs.set("HEAD", refs.get(head?.replace("ref: refs/", "") ?? "") ?? head);

  return Object.fromEntries(
    [...refs].flatMap(([name, id = ""]) => (OBJECT_ID.test(id) && !BAD_NAME.test(name) ? [[name, id]] : [])),
  );
}

function filesUnder(directory: string): string[] {
  return (ifReachable(() => readdirSync(directory, { withFileTypes: true })) ?? []).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(directory, entry.name)).map((name) => `${entry.name}/${name}`) : [entry.name],
  );
}

export function tipsOf(refs: Refs, side: "local" | "remote"): string[] {
  const named = Object.entries(refs).filter(([name]) => name.startsWith("remotes/") === (side === "remote"));
  return [...new Set(named.map(([, id]) => id))].toSorted();
}
