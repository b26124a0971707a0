// Copies of the commits that no remote has, in bare repositories inside the store.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { TenonError } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { repositoryAt, type Git, type GitCall } from "./git.ts";
import { readRefs, tipsOf, type Refs } from "./refs.ts";
import { DAY_MS, MB } from "./settings.ts";
import type { Store } from "./store.ts";

export interface History {
  readonly checkpoint: number;
  readonly repository: string;
  readonly gitDir: string;
  /** The bare repository's name. Checkpoints share it until it is `maxAgeDays` old, so that it can be dropped whole. */
  readonly copy: string;
  readonly since: number;
  /** JSON. */
  readonly refs: string;
}

/** Lets git, working in the copy, read the repository's objects. */
export function borrowing(copy: string, commonDir: string, tips: readonly string[]): GitCall {
  const objects = `"${join(commonDir, "objects").replaceAll(/["\\]/g, "\\$&")}"`;
  return {
    shadow: copy,
    sha256: tips[0]?.length === 64,
    env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: objects, GIT_SHALLOW_FILE: join(commonDir, "shallow") },
  };
}

/** Notes a repository's refs. Git runs only if one has moved. */
export async function keepHistory(store: Store, git: Git, checkpoint: number, directory: string): Promise<void> {
  const repository = repositoryAt(directory);
  const refs = repository ? readRefs(repository) : {};
  const tips = tipsOf(refs, "local");
  if (!repository || tips.length === 0) return;
  const last = store.db
    .prepare<[string, number], History>(
      "SELECT * FROM histories WHERE repository = ? AND since > ? ORDER BY rowid DESC LIMIT 1",
    )
    .get(directory, Date.now() - store.limits.maxAgeDays * DAY_MS);
  const { copy, since } = last ?? { copy: `history-${randomHex(12)}.git`, since: Date.now() };

  const lastRefs = JSON.parse(last?.refs ?? "{}") as Refs;
  const pushed = tipsOf(refs, "remote");
  // Once the remote-tracking refs have moved, an old tip may rest on commits that they no longer reach.
  const kept = new Set(tipsOf(lastRefs, "remote").join() === pushed.join() ? tipsOf(lastRefs, "local") : []);
  const wanted = tips.filter((id) => !kept.has(id) && !pushed.includes(id));
  if (wanted.length > 0)
    await copyObjects(store, git, borrowing(copy, repository.commonDir, tips), wanted, [...pushed, ...kept]);
  store.db
    .prepare("INSERT INTO histories VALUES (?, ?, ?, ?, ?, ?)")
    .run(checkpoint, directory, repository.commonDir, copy, since, JSON.stringify(refs));
}

async function copyObjects(store: Store, git: Git, call: GitCall, wanted: string[], known: string[]): Promise<void> {
  // One broken ref must not cost the others their copy.
  const listing = await git(["cat-file", "--batch-check=%(objectname)"], { ...call, input: [...wanted, ...known] });
  const present = new Set(listing.split("\n"));
  const input = [
    ...wanted.filter((id) => present.has(id)),
    ...known.filter((id) => present.has(id)).map((id) => `^${id}`),
  ];

  const limitMb = store.limits.maxTotalMb / 4;
  const bytes = await git(["rev-list", "--objects", "--missing=allow-any", "--disk-usage", "--stdin"], {
    ...call,
    input,
  });
  if (Number(bytes) > limitMb * MB) {
    throw new TenonError(`over ${limitMb} MB of it is unpushed (a quarter of checkpoints.maxTotalMb)`, {
      code: "not_recordable",
    });
  }
  const base = join(store.directory, call.shadow, "objects/pack/pack");
  const flags = ["--revs", "--quiet", "--non-empty", "--honor-pack-keep", "--missing=allow-any", "--window=0"];
  const name = (await git(["pack-objects", ...flags, base], { ...call, input })).trim();
  // No later pack repeats the objects of one that is marked.
  if (name) writeFileSync(`${base}-${name}.keep`, "", { mode: 0o600 });
}
