import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { Host, Plugins, type Scope } from "tenon/plugin-api";
import { ancestors } from "tenon/plugin-api/kit/paths";
import { pathKey } from "tenon/plugin-api/kit/project-data";
import { Workspace } from "tenon/plugin-api/workspace";
import { real } from "./backend.ts";

/** The machine's own credentials, and a FIFO that a read-only mount would not close. */
export const SYSTEM_SECRETS = ["/run/user", "/run/secrets", "/run/credentials", "/run/initctl"];

export const userHome = (scope: Scope): string => real(scope.use(Host).env["HOME"] || homedir());

/** The code that tenon runs: its own, Node, and the listed plugins'. */
export function codePaths(scope: Scope): string[] {
  const above = ancestors(dirname(import.meta.filename));
  const installation = above.find((directory) => existsSync(join(directory, "plugin-api")));
  const plugins = scope
    .use(Plugins)
    .all()
    .map(({ source }) => source);
  return [
    dirname(import.meta.filename),
    ...(installation ? ["package.json", "node_modules"].map((name) => join(installation, name)) : []),
    // As a project's dependency, tenon shares its libraries with the project.
    ...above.filter((directory) => basename(directory) === "node_modules"),
    process.execPath,
    scope.use(Host).env["NODE_COMPILE_CACHE"] ?? "",
    ...plugins,
  ].filter(isAbsolute);
}

export function userGitConfigs(scope: Scope): string[] {
  const [{ env }, home] = [scope.use(Host), userHome(scope)];
  const xdg = join(env["XDG_CONFIG_HOME"] || join(home, ".config"), "git/config");
  return [env["GIT_CONFIG_GLOBAL"] ?? "", join(home, ".gitconfig"), xdg, "/etc/gitconfig"].filter(isAbsolute);
}

/** Makes the project's private caches. They are kept between sessions, and no other project's commands see them. */
export function privateCache(scope: Scope): string {
  const { home, env } = scope.use(Host);
  const project = pathKey(scope.use(Workspace).root);
  const cache = join(home, "cache", "sandbox", project);
  if (mkdirSync(cache, { recursive: true, mode: 0o700 })) {
    // cargo keeps its settings, such as a registry's mirror, in the same directory as its cache.
    mkdirSync(join(cache, "cargo"));
    symlinkSync(
      join(env["CARGO_HOME"] || join(userHome(scope), ".cargo"), "config.toml"),
      join(cache, "cargo/config.toml"),
    );
  }
  return real(cache);
}
