import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import { defineSetting, Host, Settings, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { Programs } from "./programs.ts";
import { parseSource, withoutSecrets } from "./source.ts";

const UpdateSource = defineSetting<string | undefined>("updateSource");

export interface Update {
  readonly name: string;
  readonly from: string;
  readonly to: string;
  readonly state: "current" | "available" | "updated";
}

/** Written by the build. */
interface Origin {
  readonly repository?: string;
  readonly commit?: string;
}

const cannot = (problem: string, remedy: string): TenonError =>
  new TenonError(`tenon cannot update itself: ${problem}.`, { code: "not_updatable", remedy });

/** Always from a git repository: the package called tenon on npm is another program. */
export async function updateSelf(scope: Scope): Promise<Update> {
  const [args, host, programs] = [scope.use(Args), scope.use(Host), new Programs(scope)];
  const root = installationRoot();
  const prefix = prefixOf(root);
  const file = join(root, "dist", "origin.json");
  const origin: Origin = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  const repository = scope.use(Settings).get(UpdateSource) ?? origin.repository;
  const source =
    repository && parseSource(/^[a-z][a-z+]+:/.test(repository) ? repository : `git:${repository}`, host.home);
  if (!source || source.kind !== "git") {
    throw cannot("it does not know its git repository", `Set "updateSource" to one in ${host.home}/settings.json.`);
  }
  if (!/^(\/|file:)/.test(source.url)) programs.demandOnline(source.url);

  const commit = await commitAt(programs, source.url, args.string("pin") ?? source.ref ?? "HEAD");
  const update = {
    name: "tenon",
    from: `${host.version} at ${origin.commit?.slice(0, 7) ?? "an unknown commit"}`,
    to: commit.slice(0, 7),
  };
  const isCurrent = commit === origin.commit;
  if (args.has("check")) return { ...update, state: isCurrent ? "current" : "available" };
  if (isCurrent && !args.has("force")) return { ...update, state: "current" };
  // npm builds the new copy before it replaces the old one, and puts the old one back if the install fails.
  await programs.npm(
    prefix,
    "install",
    "--global",
    "--prefix",
    prefix,
    "--install-links",
    `${npmAddress(source.url)}#${commit}`,
  );
  return { ...update, state: "updated" };
}

function prefixOf(root: string): string {
  if (existsSync(join(root, ".git")))
    throw cannot(`it runs from the checkout in ${root}`, "Run `git pull && npm ci` there.");
  if (root.endsWith("/lib/node_modules/tenon") && !/^\/nix\/store\/|\/Cellar\//.test(root)) {
    return dirname(dirname(dirname(root)));
  }
  throw cannot(
    `${root} was not installed by \`npm install -g\``,
    "Update it with the package manager that installed it.",
  );
}

function npmAddress(url: string): string {
  if (isAbsolute(url)) return `git+${pathToFileURL(url).href}`;
  return url.startsWith("git://") ? url : url.includes("://") ? `git+${url}` : `git+ssh://${url}`;
}

async function commitAt(programs: Programs, url: string, ref: string): Promise<string> {
  if (/^[0-9a-f]{40}$/.test(ref)) return ref;
  const listing = await programs.git(installationRoot(), "ls-remote", "--", url);
  const commits = new Map(listing.split("\n").map((line) => line.split("\t").toReversed() as [string, string]));
  const tags = [ref, `v${ref}`].flatMap((tag) => [`refs/tags/${tag}^{}`, `refs/tags/${tag}`]);
  const commit = [ref, ...tags, `refs/heads/${ref}`].map((name) => commits.get(name)).find(Boolean);
  if (commit) return commit;
  throw new UsageError(`${withoutSecrets(url)} has no version, tag or branch "${ref}".`, {
    code: "bad_source",
    remedy: "Name one that it has, or a whole commit.",
  });
}
