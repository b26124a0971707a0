// What a delegate, a subagent and a script's agent have in common.
import type { Scope } from "../scope.ts";
import type { Session } from "../agent.ts";
import { among, turnedOnBy } from "./name-patterns.ts";
import { oneLine } from "./text.ts";
import { CurrentRole, Roles } from "../roles.ts";
import { Threads, type ThreadOptions } from "../threads.ts";
import { Executor, ToolLimits, WantedTools } from "../tools.ts";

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

/** A helper starts no helpers of its own. `tools` narrows what its role gives it, and declares those that its parent could load. */
export async function openHelper(
  scope: Scope,
  options: Pick<ThreadOptions, "role" | "label" | "id" | "model">,
  tools: readonly string[] = ["*"],
): Promise<Session> {
  const allows = (name: string): boolean => name !== "delegate" && name !== "subagent" && among(tools, name);
  const reachable = await scope.use(Executor).reachable(scope);
  // A server's tools may not be known yet.
  const wanted = turnedOnBy(tools).filter((tool) => tool.includes("__") || reachable.some(({ name }) => name === tool));
  return scope.use(Threads).open(scope, {
    ...options,
    setUp(own) {
      own.contribute(ToolLimits, "helper", allows);
      own.contribute(WantedTools, "helper", wanted);
    },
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
