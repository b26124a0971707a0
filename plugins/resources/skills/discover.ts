import { basename, dirname } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { readResources, usableName, type ResourceFile, type Resources } from "tenon/plugin-api/kit/resource-files";
import { ReadablePaths } from "tenon/plugin-api/permissions";
import type { ResourcePath } from "tenon/plugin-api/resources";
import { WantedTools } from "tenon/plugin-api/tools";
import { BUILT_IN } from "./built-in.ts";
import { SessionSkills, type Skill } from "./skill.ts";

const MAX_DESCRIPTION = 1024;

function read({ matter, stem }: ResourceFile): Skill {
  const description = matter.text("description");
  if (!description) throw new Error("its front matter needs a description");
  const isForked = matter.text("context")?.toLowerCase() === "fork";
  return {
    name: usableName(matter.text("name") ?? stem).toLowerCase(),
    description: description.slice(0, MAX_DESCRIPTION),
    body: matter.body,
    hint: matter.text("argument-hint"),
    byModel: !matter.flag("disable-model-invocation"),
    byUser: matter.flag("user-invocable") ?? true,
    role: isForked ? (matter.text("agent") ?? "general").replace(/^general-purpose$/, "general") : undefined,
  };
}

export function discover(scope: Scope, places: readonly ResourcePath[]): Resources<Skill> {
  const builtIn = scope.use(Args).has("no-skills") ? [] : BUILT_IN;
  return readResources(scope, places, { noun: "skill", marker: "SKILL.md", read }, builtIn);
}

export const skillsOf = (scope: Scope): Resources<Skill> =>
  scope.has(SessionSkills) ? scope.use(SessionSkills) : discover(scope, []);

/** Gives a session its skills, and leave to read their files. */
export function offerSkills(scope: Scope, places: readonly ResourcePath[]): void {
  const found = discover(scope, places);
  const skills = [...found.byName.values()];
  scope.provide(SessionSkills, found);
  const folders = places.map(({ path }) => path).filter((path) => basename(path) === "skills");
  // The neighbours of a loose file are not part of the skill.
  const paths = skills.flatMap(({ path }) => (path && /[\\/]skill\.md$/i.test(path) ? dirname(path) : (path ?? [])));
  scope.contribute(ReadablePaths, "skills", { paths: [...folders, ...paths] });
  if (skills.some(({ role, byModel }) => role && byModel)) scope.contribute(WantedTools, "skills", ["run_skill"]);
  // Across sources a clash is an override, and within one it is a slip.
  for (const { name, source, path } of found.shadowed) {
    const winner = found.byName.get(name);
    if (winner?.source === source)
      scope.use(Host).warn(`Two skills are named ${name}: ${winner.path} is used, not ${path}.`);
  }
}
