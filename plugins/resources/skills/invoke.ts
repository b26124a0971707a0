import { dirname } from "node:path";
import { TenonError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { asUser } from "tenon/plugin-api/kit/live-entries";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Threads } from "tenon/plugin-api/threads";
import { ToolLimits, type ToolContext, type ToolOutput } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { skillsOf } from "./discover.ts";
import type { Skill } from "./skill.ts";

const ARGUMENTS = /\$ARGUMENTS\b/;

/** `$1` and the like stay, since a skill's examples are often shell code. */
export function promptOf({ name, body, path }: Skill, args: string): string {
  const directory = path ? ` directory=${JSON.stringify(dirname(path))}` : "";
  const block = `<skill name="${name}"${directory}>\n${body.split(ARGUMENTS).join(args)}\n</skill>`;
  return args && !ARGUMENTS.test(body) ? `${block}\n\n${args}` : block;
}

async function runForked(skill: Skill, role: string, args: string, scope: Scope, signal: AbortSignal): Promise<string> {
  const threads = await scope.load(Threads);
  // The skill would otherwise find itself in its list.
  const setUp = (own: Scope): void => void own.contribute(ToolLimits, "forked-skill", (name) => name !== "run_skill");
  const thread = await threads.open(scope, { role, label: skill.name, setUp });
  return threads.ask(thread, promptOf(skill, args), signal).finally(() => thread.close());
}

export async function runForModel(name: string, args: string, { scope, signal }: ToolContext): Promise<ToolOutput> {
  const skill = skillsOf(scope).byName.get(name);
  if (!skill?.role || !skill.byModel)
    throw new Error(`No forked skill is named "${name}". The system prompt lists them.`);
  return { text: await runForked(skill, skill.role, args, scope, signal) };
}

/** Of a forked skill, the conversation keeps the command and the answer. */
export async function runForUser(skill: Skill, args: string, { scope, signal }: SlashContext): Promise<SlashResult> {
  if (!skill.role) return { prompt: promptOf(skill, args) };
  const [session, ui] = [scope.use(Session), scope.has(Ui) ? scope.use(Ui) : undefined];
  if (session.busy) {
    const remedy = "Wait for it to finish, or interrupt it.";
    throw new TenonError(`/${skill.name} cannot run while the agent is working.`, { code: "session_busy", remedy });
  }
  session.append({ type: "message", message: asUser(redacted(scope, `/${skill.name} ${args}`.trim()), Date.now()) });
  const slot = `skill ${skill.name}`;
  ui?.place("status", slot, { type: "text", tone: "accent", text: `${skill.name} is running` });
  const text = await runForked(skill, skill.role, args, scope, signal).finally(() =>
    ui?.place("status", slot, undefined),
  );
  const notice = {
    customType: "skill_answer",
    content: `That skill ran in another thread. The user was shown:\n${text}`,
  };
  if (session.busy) session.tell(notice);
  else
    session.append({ type: "message", message: { role: "custom", ...notice, display: true, timestamp: Date.now() } });
  return { view: { type: "markdown", text } };
}
