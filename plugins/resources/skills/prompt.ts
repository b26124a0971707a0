import type { Scope } from "tenon/plugin-api";
import { Executor } from "tenon/plugin-api/tools";
import { SessionSkills } from "./skill.ts";

/** The skills that the model has the tools to use. */
export async function listSkills(scope: Scope): Promise<string | undefined> {
  const tools = new Set((await scope.use(Executor).declarations(scope)).map(({ name }) => name));
  const canRead = tools.has("read") || tools.has("bash");
  const lines = [...scope.use(SessionSkills).byName.values()]
    .filter(({ byModel, role }) => byModel && (role ? tools.has("run_skill") : canRead))
    .map(({ name, description, role, path }) => `- ${name} (${role ? "call run_skill" : path}): ${description}`);
  if (lines.length === 0) return undefined;
  const lead =
    "Skills are instructions for particular tasks. When one fits, read its file first. Paths in it start at its directory.";
  return [lead, ...lines].join("\n");
}
