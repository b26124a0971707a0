import { definePlugin, type Scope } from "tenon/plugin-api";
import { readResources, usableName, type ResourceFile } from "tenon/plugin-api/kit/resource-files";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { oneLine } from "tenon/plugin-api/kit/text";
import { SlashSources, type SlashCommand } from "tenon/plugin-api/slash";
import { expand } from "./expand.ts";

function read({ matter, stem, folders }: ResourceFile): SlashCommand & { name: string; description: string } {
  const { body } = matter;
  if (!body) throw new Error("it has no text");
  return {
    name: usableName([...folders, stem].join(":")),
    description: matter.text("description") ?? oneLine(body.split("\n", 1).join(""), 80),
    args: matter.text("argument-hint"),
    expand: (args) => expand(body, args),
    run: (args) => ({ prompt: expand(body, args) }),
  };
}

async function discover(scope: Scope): Promise<ReadonlyMap<string, SlashCommand>> {
  return readResources(scope, await resourcePlaces(scope, "prompts"), { noun: "prompt template", read }).byName;
}

export default definePlugin((ctx) => {
  // Read once, since trust in a project is checked only at a start or a reload.
  let templates: ReturnType<typeof discover> | undefined;
  ctx.contribute(SlashSources, "template", (scope) => (templates ??= discover(scope)));
});
