import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, TenonError } from "tenon/plugin-api";
import type { RecoveredRef } from "tenon/plugin-api/checkpoints";
import { isInside } from "tenon/plugin-api/kit/paths";
import { placeFile } from "./apply.ts";
import { repositoryAt, type Git, type GitCall, type Repository } from "./git.ts";
import { borrowing, type History } from "./history.ts";
import { readRefs, type Refs } from "./refs.ts";
import type { Store } from "./store.ts";

/** Adds objects and refs to the session's repositories, and changes nothing that is there. */
export async function recoverRefs(store: Store, git: Git, session: string): Promise<RecoveredRef[]> {
  const histories = store.db
    .prepare<[string], History>(
      "SELECT histories.* FROM histories JOIN checkpoints ON id = checkpoint WHERE session = ? ORDER BY id",
    )
    .all(session);
  const seen = new Set<string>();
  const recovered: RecoveredRef[] = [];
  for (const history of histories) {
    const repository = destinationOf(history);
    const present = readRefs(repository);
    const kept = Object.entries(JSON.parse(history.refs) as Refs).filter(([name, id]) => {
      const key = `${history.repository} ${name} ${id}`;
      return !/^(remotes|tenon-recovered)\//.test(name) && !seen.has(key) && seen.add(key);
    });
    const tips = [...new Set(kept.map(([, id]) => id))];
    const call = borrowing(history.copy, repository.commonDir, tips);
    const whole = await wholeTips(git, call, tips);
    const hadGaps =
      whole.length > 0 && (await returnObjects(store, git, { ...call, input: whole }, repository.commonDir));
    // A ref that has not moved is lost too if the objects behind it are gone.
    const lost = kept.filter(([name, id]) => present[name] !== id || !whole.includes(id));
    if (hadGaps && lost.length === 0) lost.push(...kept);
    for (const [name, id] of lost) {
      const ref = `refs/tenon-recovered/${history.checkpoint}/${name}`;
      if (whole.includes(id)) placeFile(join(repository.commonDir, ref), Buffer.from(`${id}\n`), 0o644);
      recovered.push({ repository: history.repository, ref, id, needsFetch: !whole.includes(id) });
    }
  }
  return recovered;
}

function destinationOf({ repository, gitDir }: History): Repository {
  const found = repositoryAt(repository);
  if (found && (found.commonDir === gitDir || isInside(repository, found.commonDir))) return found;
  throw new TenonError(`${repository} has lost its git directory, so there is nowhere to put its commits.`, {
    code: "no_repository",
    remedy: "Run git init there, add and fetch any remotes that it had, and try again.",
  });
}

/** The tips whose history is all at hand. A ref to any other would break the repository. */
async function wholeTips(git: Git, call: GitCall, tips: readonly string[]): Promise<readonly string[]> {
  if (tips.length === 0) return [];
  try {
    await git(["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"], { ...call, input: tips });
    return tips;
  } catch (error) {
    if (codeOf(error) !== "git_failed") throw error;
    if (tips.length === 1) return [];
    const half = tips.length >> 1;
    return [...(await wholeTips(git, call, tips.slice(0, half))), ...(await wholeTips(git, call, tips.slice(half)))];
  }
}

/** Resolves to whether the repository lacked any. */
async function returnObjects(store: Store, git: Git, call: GitCall, commonDir: string): Promise<boolean> {
  const scratch = mkdtempSync(join(store.directory, "history-return-"));
  try {
    const flags = ["--revs", "--quiet", "--local", "--non-empty", "--missing=allow-any"];
    const name = (await git(["pack-objects", ...flags, join(scratch, "pack")], call)).trim();
    // The index goes last, since it makes the pack visible.
    for (const file of name ? [`pack-${name}.pack`, `pack-${name}.idx`] : []) {
      placeFile(join(commonDir, "objects/pack", file), readFileSync(join(scratch, file)), 0o444);
    }
    return name !== "";
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
