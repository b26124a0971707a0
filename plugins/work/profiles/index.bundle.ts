import { existsSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args, Commands } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { readResources } from "tenon/plugin-api/kit/resource-files";
import { Profiles } from "tenon/plugin-api/profiles";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Workspace } from "tenon/plugin-api/workspace";
import { checkPage } from "./check-page.ts";
import { choose, readProfiles } from "./choice.ts";
import { FORMAT } from "./definitions.ts";

const Named = defineSetting<string | undefined>("profile");

export default definePlugin((ctx) => {
  const switched = new WeakMap<Session, string>();
  const namedIn = (scope: Scope): string | undefined =>
    (scope.has(Session) ? switched.get(scope.use(Session)) : undefined) ?? scope.use(Settings).get(Named);
  ctx.provide(Profiles, {
    choose: (scope, { name, directory, goal }) => choose(scope, namedIn(scope) ?? name, directory, goal),
  });

  ctx.contribute(SlashCommands, "profile", {
    complete: async (typed, scope) =>
      [...(await readProfiles(scope)).byName.keys()].filter((name) => name.startsWith(typed)),
    async run(typed, { scope }) {
      const { name, wasNamed } = await choose(scope, typed || namedIn(scope), scope.use(Workspace).cwd, "");
      if (typed) switched.set(scope.use(Session), name);
      return { view: `The profile is ${name}${wasNamed ? "" : ", as inferred"}.` };
    },
  });
  ctx.contribute(Commands, "plugin profiles", { run: list });
  ctx.contribute(Commands, "plan check-page", { run: checkPage });
});

async function list(scope: Scope): Promise<number> {
  const [typed] = scope.use(Args).positionals;
  const [host, problems, inner] = [scope.use(Host), [] as string[], scope.child()];
  inner.provide(Host, { ...host, warn: (problem) => void problems.push(problem) });
  const given = typed === undefined ? undefined : resolveTyped(typed, host.cwd);
  const path = given && existsSync(join(given, "profiles")) ? join(given, "profiles") : given;
  const { byName, shadowed } = path
    ? readResources(inner, [{ path, origin: "user", source: path }], FORMAT)
    : await readProfiles(inner);
  const profiles = [...byName.values(), ...shadowed].toSorted((a, b) => a.name.localeCompare(b.name));
  if (profiles.length + problems.length === 0) problems.push(`${path} holds no profile.`);
  const rows = profiles.map(({ name, source, description }) => [name, source, description]);
  printReport(scope, { profiles, problems }, columns(rows) + problems.map((problem) => `${problem}\n`).join(""));
  return problems.length > 0 ? 1 : 0;
}
