// Where skills, prompt templates, roles, themes and workflows are looked for.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Args } from "../cli.ts";
import { UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import { ResourceSources, type ResourceKind, type ResourcePath } from "../resources.ts";
import type { Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { projectRoot, resolveTyped } from "./paths.ts";

interface Kind {
  /** Names a path. Its plural, after `no-`, turns the other places off. */
  readonly flag?: string;
  /** Folders that other agents read too: in a project, and in the user's home directory. */
  readonly shared?: readonly string[];
  readonly personal?: readonly string[];
}

const KINDS: Record<ResourceKind, Kind> = {
  skills: { flag: "skill", shared: [".agents/skills", ".claude/skills"], personal: [".agents/skills"] },
  prompts: { flag: "prompt-template", shared: [".claude/commands"] },
  roles: { shared: [".claude/agents"] },
  profiles: {},
  themes: { flag: "theme" },
  workflows: {},
};

/** The shared folders that exist beside a project's `.tenon` or at its repository's root. Trust covers them. */
export function sharedFolders(projectDir: string, kinds: readonly Kind[] = Object.values(KINDS)): string[] {
  const bases = new Set([dirname(projectDir), projectRoot(dirname(projectDir))]);
  const folders = kinds.flatMap(({ shared = [] }) => shared);
  return [...bases].flatMap((base) => folders.map((folder) => join(base, folder))).filter((path) => existsSync(path));
}

/** The files and directories that exist, the winner of a clash first: flags, the trusted project, the user, packages. */
export async function resourcePlaces(scope: Scope, kind: ResourceKind): Promise<ResourcePath[]> {
  const [host, args, { flag, personal = [] }] = [scope.use(Host), scope.use(Args), KINDS[kind]];
  const { home, projectDir } = host;
  const named = (flag ? args.strings(flag) : []).map((typed): ResourcePath => {
    const path = resolveTyped(typed, host.cwd);
    if (existsSync(path)) return { path, origin: "flag", source: `--${flag}` };
    throw new UsageError(`--${flag}: there is nothing at ${path}.`, {
      code: "file_not_found",
      remedy: "Correct the path.",
    });
  });
  if (flag && args.has(`no-${flag}s`)) return named;

  const layers = scope.use(Settings).layersOf(defineSetting<readonly string[]>(kind)).toReversed();
  const placesOf = (origin: "project" | "user", usual: readonly string[]): ResourcePath[] => {
    const configured = layers
      .filter(({ base }) => (base === projectDir) === (origin === "project"))
      .flatMap(({ value, base }) => value.map((path) => resolveTyped(path, base)));
    for (const path of configured)
      if (!existsSync(path)) host.warn(`The ${kind} setting names ${path}, which does not exist.`);
    return [...configured, ...usual]
      .filter((path) => existsSync(path))
      .map((path) => ({ path, origin, source: origin }));
  };
  const places = [
    ...named,
    ...(projectDir ? placesOf("project", [join(projectDir, kind), ...sharedFolders(projectDir, [KINDS[kind]])]) : []),
    ...placesOf("user", [join(home, kind), ...personal.map((folder) => join(host.env["HOME"] || homedir(), folder))]),
  ];
  for (const source of scope.list(ResourceSources).values()) places.push(...(await (await source.load())(kind, scope)));
  return places;
}
