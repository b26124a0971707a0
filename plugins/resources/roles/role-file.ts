import { foldKey } from "tenon/plugin-api/kit/front-matter";
import { usableName, type ResourceFile } from "tenon/plugin-api/kit/resource-files";
import { nearest } from "tenon/plugin-api/kit/suggest";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Role } from "tenon/plugin-api/roles";

export interface NamedRole extends Role {
  readonly name: string;
}

const LIMITS = ["tools", "exclude-tools", "read-only", "disallowedTools"];

/** Claude Code's names, where they are not ours in another case. */
const RENAMED = new Map([
  ["glob", "find"],
  ["multi_edit", "edit"],
  ["power_shell", "powershell"],
  ["task", "delegate"],
  ["agent", "delegate"],
  ["todo_write", "todo"],
  ["ask_user_question", "question"],
]);

function toolName(given: string): string {
  if (!/^[A-Z]/.test(given)) return given;
  const name = given.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
  return RENAMED.get(name) ?? name;
}

export function readRole({ matter, stem }: ResourceFile): NamedRole {
  // Other programs' keys are ignored, but a slip must not drop a limit.
  for (const key of matter.keys) {
    const meant = LIMITS.find((limit) => nearest(key, [foldKey(limit)]));
    if (meant && foldKey(meant) !== key) throw new Error(`"${key}" is no key of a role. Write ${meant}`);
  }
  const tools = matter.list("tools");
  const partial = tools?.find((tool) => tool.includes("("));
  if (partial) throw new Error(`tools takes whole tools, not ${partial}. Limit a tool's calls with permission rules`);
  const excluded = ["exclude-tools", "disallowedTools"].flatMap((key) => matter.list(key) ?? []);
  const model = matter.text("model");
  return {
    name: usableName(matter.text("name") ?? stem).toLowerCase(),
    description: matter.text("description") ?? oneLine(matter.body, 80),
    prompt: matter.body,
    tools: tools?.map(toolName),
    excludeTools: excluded.map((tool) => toolName(tool.replace(/\(.*/, ""))),
    readOnly: matter.flag("read-only") ?? matter.text("permissionMode") === "plan",
    model: model === "inherit" ? undefined : model,
    members: matter.list("members")?.map((member) => member.toLowerCase()),
  };
}
