// Finds the repository that `origin` names. gh's own choice would prefer `upstream`, GH_REPO or its saved default.
import { Host, type Scope } from "tenon/plugin-api";
import type { ForgeRepository } from "tenon/plugin-api/forge";
import { Git } from "tenon/plugin-api/kit/git";
import { runProgram } from "tenon/plugin-api/kit/program";
import { Api, hasStatus, runGh, unavailable, type Caller } from "./api.ts";

interface Address {
  readonly host: string;
  readonly name: string;
  readonly isSsh?: boolean;
}

const NAME = String.raw`(?<name>[\w-]+/(?!\.+/?$)[\w.-]+?)(?:\.git)?/?$`;
const HOST = String.raw`(?:[^/]*@)?(?<host>\w[\w.-]*)`;
const FORMS = [new RegExp(String.raw`^[\w+]+://${HOST}(?::\d+)?/${NAME}`), new RegExp(`^${HOST}:/?${NAME}`)];

export function addressOf(url: string): Address | undefined {
  const { host, name } = FORMS.map((form) => form.exec(url)).find(Boolean)?.groups ?? {};
  return host && name ? { host, name, isSsh: !/^(?:https?|git):/i.test(url) } : undefined;
}

export class Repositories {
  readonly #scope: Scope;
  readonly #confirmed = new Map<string, Address>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** `name` is another repository on origin's host, or on gh's default host where there is no origin. */
  async open(repository: ForgeRepository, name?: string): Promise<Api> {
    const caller = { ...repository, scope: this.#scope };
    const origin = await originOf(caller);
    const address = name ? { host: this.#defaultHost, ...origin, name } : origin;
    if (!address) throw unavailable(`The remote origin of ${repository.root} is missing, or is not on GitHub.`);
    const key = `${address.host}/${address.name}`;
    const confirmed = this.#confirmed.get(key) ?? (await this.#confirm(caller, address));
    this.#confirmed.set(key, confirmed);
    return new Api(caller, confirmed.host, confirmed.name);
  }

  get #defaultHost(): string {
    return this.#scope.use(Host).env["GH_HOST"] || "github.com";
  }

  /** Gives the current name, since a filter by owner finds nothing under the name from before a transfer. */
  async #confirm(caller: Caller, { name, ...typed }: Address): Promise<Address> {
    const isUsual = (host: string): boolean => ["github.com", this.#defaultHost].includes(host);
    const real = typed.isSsh && !isUsual(typed.host) ? await behindAlias(caller, typed.host) : typed.host;
    const host = real.toLowerCase().replace(/^(?:ssh|www)\.(?=github\.com$)/, "");
    if (!isUsual(host)) await requireSignIn(caller, host);
    try {
      return { host, name: (await new Api(caller, host, name).get<{ full_name: string }>("")).full_name };
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      throw unavailable(`gh sees no repository ${name} on ${host}.`, "Check the account with `gh auth status`.");
    }
  }
}

/** The URL as it is written, unless it is a shorthand that only `insteadOf` explains. */
async function originOf({ scope, root, signal }: Caller): Promise<Address | undefined> {
  const git = new Git(scope, root, signal);
  const written = addressOf((await git.ask("config", "--get", "remote.origin.url")) ?? "");
  return written?.host.includes(".") ? written : addressOf((await git.ask("remote", "get-url", "origin")) ?? "");
}

async function behindAlias({ scope, root, signal }: Caller, host: string): Promise<string> {
  const config = await runProgram({ argv: ["ssh", "-G", host], cwd: root, owner: scope, signal }).catch(() => {});
  return /^hostname (\S+)/m.exec(config?.stdout ?? "")?.[1] ?? host;
}

/** gh would send an enterprise token from the environment to any host at all, so those do not count here. */
async function requireSignIn(caller: Caller, host: string): Promise<void> {
  const tokens = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
  const env = Object.fromEntries(tokens.map((name) => [name, undefined]));
  if ((await runGh(caller, ["auth", "token", "--hostname", host], "", env)).code === 0) return;
  throw unavailable(
    `origin is on ${host}, where gh is not signed in.`,
    `If that is a GitHub server, run \`gh auth login --hostname ${host}\` or set GH_HOST.`,
  );
}
