import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { Host, Plugins, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { isInside, resolveTyped } from "tenon/plugin-api/kit/paths";
import { readablePaths } from "tenon/plugin-api/kit/readable-paths";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Places } from "./concern.ts";

const MAX_LINKS = 40;

/** Where the system would take a path, whether or not it exists. Any word may be passed, so it never throws. */
export function realOrPlanned(path: string, links = 0): string {
  if (existsSync(path)) return realpathSync.native(path);
  if (links > MAX_LINKS || path.length > 4096 || dirname(path) === path) return resolve(path);
  const directory = realOrPlanned(dirname(path), links);
  const exact = join(directory, basename(path));
  try {
    if (!lstatSync(exact, { throwIfNoEntry: false })?.isSymbolicLink()) return exact;
    const target = readlinkSync(exact);
    return realOrPlanned(isAbsolute(target) ? target : `${directory}/${target}`, links + 1);
  } catch {
    return exact;
  }
}

const textIn = (file: string): string =>
  existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : "";

/** The directory, and what the links in it lead to. */
function withLinks(directory: string): string[] {
  if (!existsSync(`${directory}/`)) return [directory];
  const links = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  return [directory, ...links.map(({ name }) => join(directory, name))];
}

/** Git's directory, hooks and config, and tenon's settings, wherever links and pointers put them. */
function controlPaths(root: string): string[] {
  const pointer = /^gitdir: (.+)/.exec(textIn(join(root, ".git")))?.[1];
  const own = resolve(root, pointer?.trim() ?? ".git");
  const common = resolve(own, textIn(join(own, "commondir")).trim());
  const config = textIn(join(common, "config"));
  const hooks = /^[ \t]*hooksPath\s*=\s*"?([^"\r\n]+)/im.exec(config)?.[1]?.trim();
  const included = [...config.matchAll(/^[ \t]*path\s*=\s*"?([^"\r\n]+)/gim)].map(([, file = ""]) =>
    resolveTyped(file.trim(), common),
  );
  const hookDirectories = [join(common, "hooks"), ...(hooks ? [resolveTyped(hooks, root)] : [])];
  const paths = [
    own,
    join(common, "config"),
    ...included,
    ...[...hookDirectories, join(root, ".tenon")].flatMap(withLinks),
  ];
  return [...(common === own ? [] : [common]), ...paths].map((path) => realOrPlanned(path));
}

/** For one verdict: links may have changed by the next. */
export function placesOf(scope: Scope): Places {
  const [workspace, host] = [scope.use(Workspace), scope.use(Host)];
  const pluginCode = (): string[] =>
    scope
      .use(Plugins)
      .all()
      .flatMap(({ source }) => (isAbsolute(source) ? [source] : []));
  const log = scope.has(Session) ? scope.use(Session).log : undefined;
  let readable: string[] | undefined;
  let found: string[] | undefined;
  return {
    ...workspace,
    userHome: realOrPlanned(host.env["HOME"] || homedir()),
    state: realOrPlanned(host.home),
    outputDir: log && realOrPlanned(log.outputDir),
    storeDir: log?.storeDir && !isInside(host.home, log.storeDir) ? realOrPlanned(log.storeDir) : undefined,
    real: realOrPlanned,
    readablePaths: () => (readable ??= readablePaths(scope)),
    protectedPaths: () => (found ??= [...workspace.roots.flatMap(controlPaths), ...pluginCode()]),
  };
}
