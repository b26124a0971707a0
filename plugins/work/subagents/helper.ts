// What a delegate and a subagent have in common.
import type { Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { oneLine } from "tenon/plugin-api/kit/text";
import { CurrentRole, Roles } from "tenon/plugin-api/roles";
import { Threads, type ThreadOptions } from "tenon/plugin-api/threads";
import { ToolLimits } from "tenon/plugin-api/tools";

/** The role that the model asked for, if it may use it. A team's lead has only its members. */
export async function permittedRole(scope: Scope, asked: string | undefined): Promise<string> {
  const members = scope.has(CurrentRole) ? (scope.use(CurrentRole).members ?? []) : [];
  const roles = (await scope.use(Roles).list(scope)).filter(
    ({ name, internal }) => !internal && (members.length === 0 || members.includes(name)),
  );
  const wanted = (asked || "general").toLowerCase();
  if (roles.some(({ name }) => name === wanted)) return wanted;
  const lines = roles.map(({ name, description }) => `- ${name}: ${oneLine(description, 200)}`);
  throw new Error([`Set role to one of these, not "${wanted}":`, ...lines].join("\n"));
}

/** A helper starts no helpers of its own. */
export function openHelper(scope: Scope, options: Pick<ThreadOptions, "role" | "label" | "id">): Promise<Session> {
  return scope.use(Threads).open(scope, {
    ...options,
    setUp: (own) => void own.contribute(ToolLimits, "helper", (name) => name !== "delegate" && name !== "subagent"),
  });
}

/** Calls `listener` with a line for each call that the thread starts. */
export function followCalls(thread: Session, listener: (line: string) => void): () => void {
  return thread.subscribe((event) => {
    if (event.type !== "tool_execution_start") return;
    const first = Object.values(event.args).find((value) => typeof value === "string");
    listener(oneLine(`${event.toolName} ${first ?? ""}`, 100));
  });
}
