import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { TenonError } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import type { Locked } from "./lock.ts";
import type { Programs } from "./programs.ts";
import type { GitSource, Source } from "./source.ts";

export type Remote = Exclude<Source, { kind: "path" }>;

/** Puts the package's files in `<staging>/package`: the locked version, if one is given. Resolves to any commit. */
export async function fetchPackage(
  programs: Programs,
  source: Remote,
  staging: string,
  locked?: Locked,
): Promise<string | undefined> {
  const [download, target] = [join(staging, "download"), join(staging, "package")];
  mkdirSync(download);
  let commit: string | undefined;
  if (source.kind === "git") {
    commit = await checkOut(programs, { ...source, ref: locked?.commit ?? source.ref }, download);
    const inner = join(download, source.directory ?? "");
    if (!existsSync(inner) || !isInside(realpathSync(download), realpathSync(inner))) {
      throw new TenonError(`The repository has no directory ${source.directory}.`, { code: "bad_package" });
    }
    renameSync(realpathSync(inner), target);
  } else {
    const spec =
      source.kind === "npm" ? `${source.name}@${locked?.version ?? source.range ?? "latest"}` : source.location;
    mkdirSync(target);
    const tarball = isAbsolute(spec) ? spec : await downloadTarball(programs, spec, staging, download);
    await programs.run(target, ["tar", "-xzf", tarball, "--strip-components=1", "--no-same-owner"]);
  }
  rmSync(download, { recursive: true, force: true });
  return commit;
}

async function downloadTarball(programs: Programs, spec: string, cwd: string, directory: string): Promise<string> {
  programs.demandOnline(spec);
  await programs.npm(cwd, "pack", "--ignore-scripts", "--prefer-online", "--pack-destination", directory, spec);
  return join(directory, readdirSync(directory)[0] ?? "");
}

/** Fills an empty directory with the files at a ref, without `.git`. Resolves to the commit. */
export async function checkOut(
  programs: Programs,
  { url, ref = "HEAD" }: GitSource,
  directory: string,
): Promise<string> {
  if (!/^(\/|file:)/.test(url)) programs.demandOnline(url);
  const git = (...args: string[]): Promise<string> => programs.git(directory, ...args);
  await git("init", "--quiet", "--template=");
  const revision = await git("fetch", "--quiet", "--depth=1", "--", url, ref).then(
    () => "FETCH_HEAD",
    async (error: unknown) => {
      // Servers hand out no shortened commit, and some no commit at all, by its name.
      if (!/^[0-9a-f]{7,64}$/.test(ref)) throw error;
      await git("fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*");
      return ref;
    },
  );
  const commit = await git("rev-parse", "--verify", `${revision}^{commit}`);
  await git("checkout", "--quiet", "--detach", commit);
  rmSync(join(directory, ".git"), { recursive: true });
  return commit;
}
