import { definePlugin, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { SessionGuard } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { refusalOf } from "tenon/plugin-api/kit/refusal";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { PromptSections } from "tenon/plugin-api/prompt";
import { SlashCommands, SlashSources } from "tenon/plugin-api/slash";
import { Thread } from "tenon/plugin-api/threads";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { SessionSkills } from "./skill.ts";

const runSkill = defineTool({
  description: "Have a forked skill carried out in a thread of its own, and get its answer.",
  defaultActive: false,
  input: {
    type: "object",
    properties: {
      name: { type: "string" },
      arguments: { type: "string", description: "All that it needs to know." },
    },
    required: ["name"],
  },
  effects: () => [{ kind: "read", path: "." }],
  run: async (input, context) => (await import("./invoke.ts")).runForModel(input.name, input.arguments ?? "", context),
});

async function prepare(scope: Scope): Promise<void> {
  if (scope.has(Thread)) return;
  const places = await resourcePlaces(scope, "skills");
  if (places.length > 0) (await import("./discover.ts")).offerSkills(scope, places);
}

export default definePlugin((ctx) => {
  ctx.on(SessionGuard, (_, scope) => prepare(scope).catch(refusalOf));
  ctx.contribute(PromptSections, "skills", {
    order: 60,
    text: async (scope) => (scope.has(SessionSkills) ? (await import("./prompt.ts")).listSkills(scope) : undefined),
  });
  ctx.contribute(Tools, "run_skill", runSkill);
  ctx.contribute(SlashSources, "skill", async (scope) => (await import("./commands.ts")).skillCommands(scope));
  for (const name of ["skills", "skill"] as const)
    ctx.contribute(
      SlashCommands,
      name,
      lazyCommand(async () => (await import("./commands.ts"))[name]),
    );
  ctx.contribute(Commands, "skills list", { run: async (scope) => (await import("./commands.ts")).list(scope) });
  ctx.contribute(DoctorChecks, "skills", async ({ scope }) => {
    const { byName } = (await import("./discover.ts")).discover(scope, await resourcePlaces(scope, "skills"));
    return [{ status: "ok", text: `${byName.size} found` }];
  });
});
