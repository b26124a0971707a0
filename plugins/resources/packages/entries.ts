import { isAbsolute, relative } from "node:path";
import {
  defineSetting,
  Host,
  Settings,
  UsageError,
  type Origin,
  type Scope,
  type SettingsFile,
} from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { identityOf, parseSource, type Source } from "./source.ts";

/** An item of the `packages` setting. Its other keys are filters, by kind. */
export interface Options {
  readonly source: string;
  readonly autoload?: boolean;
  readonly allowScripts?: boolean;
  readonly [kind: string]: unknown;
}

export type Item = string | Options;

export interface Entry {
  readonly options: Options;
  /** The directory of its settings file, and so of its lock file. */
  readonly base: string;
  readonly origin: Origin;
}

export const optionsOf = (item: Item): Options => (typeof item === "string" ? { source: item } : item);

export const sourceOf = ({ options, base }: Entry): Source => parseSource(options.source, base);

export const fileOf = ({ origin }: Pick<Entry, "origin">): "user" | "project" =>
  origin === "project" ? "project" : "user";

/** An entry that cannot be parsed is known by its text, so that it can be listed and removed. */
export function identityOfEntry(entry: Entry): string {
  try {
    return identityOf(sourceOf(entry));
  } catch {
    return entry.options.source;
  }
}

/** The user's packages, then a trusted project's. */
export function configuredEntries(scope: Scope): Entry[] {
  const { home } = scope.use(Host);
  return scope
    .use(Settings)
    .layersOf(defineSetting<readonly Item[]>("packages"))
    .flatMap(({ value, base }) =>
      value.map((item): Entry => ({ options: optionsOf(item), base, origin: base === home ? "user" : "project" })),
    );
}

/** Where a command's change goes. */
export function targetLayer(scope: Scope): Omit<Entry, "options"> {
  const origin = scope.use(Args).has("local") ? "project" : "user";
  return { origin, base: scope.use(Settings).directoryOf(origin) };
}

/** How a settings file names a source that was typed in `cwd`. A project's paths must hold in any checkout. */
export function portable(typed: string, cwd: string, { origin, base }: Omit<Entry, "options">): string {
  const place = (path: string): string =>
    origin === "project" ? relative(base, path).replace(/^(?!\.\.(\/|$))/, "./") : path;
  const source = parseSource(typed, cwd);
  if (source.kind === "path") return place(source.path);
  if (source.kind === "tarball" && isAbsolute(source.location)) return place(source.location);
  if (source.kind !== "git" || !isAbsolute(source.url)) return typed;
  return `git:${place(source.url)}${source.ref ? `@${source.ref}` : ""}${source.directory ? `#${source.directory}` : ""}`;
}

/** Rewrites a layer's list. Items that `change` returns as they were keep their place and comments. */
export function saveEntries(scope: Scope, file: SettingsFile, change: (items: Item[]) => Item[]): Promise<string> {
  return scope.use(Settings).save(file, "packages", (items) => change(Array.isArray(items) ? items : []));
}

export const itemOf = (options: Options): Item => (Object.keys(options).length === 1 ? options.source : options);

export function notListed(typed: string, hint = "`tenon list` shows the packages."): UsageError {
  return new UsageError(`No package "${typed}" is listed there.`, { code: "package_not_found", remedy: hint });
}
