import { defineSetting, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { printResources, resourcesView } from "tenon/plugin-api/kit/resource-report";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { discover, skillsOf } from "./discover.ts";
import { promptOf, runForUser } from "./invoke.ts";
import type { Skill } from "./skill.ts";

const AsCommands = defineSetting<boolean>("enableSkillCommands");

const usersSkills = (scope: Scope): Skill[] => [...skillsOf(scope).byName.values()].filter(({ byUser }) => byUser);

export function skillCommands(scope: Scope): Map<string, SlashCommand> {
  const commandOf = (one: Skill): SlashCommand => ({
    description: one.description,
    args: one.hint,
    aliases: [`skill:${one.name}`],
    expand: (args) => promptOf(one, args),
    run: (args, context) => runForUser(one, args, context),
  });
  return new Map(
    scope.use(Settings).get(AsCommands) ? usersSkills(scope).map((one) => [one.name, commandOf(one)]) : [],
  );
}

export const skills: SlashCommand = { run: (_, { scope }) => ({ view: resourcesView(skillsOf(scope)) }) };

export const skill: SlashCommand = {
  complete: (args, scope) => usersSkills(scope).flatMap(({ name }) => (name.startsWith(args) ? [name] : [])),
  run(line, context) {
    const [word = ""] = line.split(/\s/, 1);
    const all = usersSkills(context.scope);
    const found = all.find(({ name }) => name === word.toLowerCase());
    if (found) return runForUser(found, line.slice(word.length).trim(), context);
    throw new UsageError(word ? `There is no skill "${word}" for you to call.` : "/skill needs a name.", {
      code: "unknown_skill",
      remedy: suggest(
        word,
        all.map(({ name }) => name),
        "/skills lists them.",
      ),
    });
  },
};

export async function list(scope: Scope): Promise<void> {
  const found = discover(scope, await resourcePlaces(scope, "skills"));
  printResources(scope, found, ({ byModel, byUser, role }) => ({
    modelInvocable: byModel,
    userInvocable: byUser,
    forked: !!role,
  }));
}
