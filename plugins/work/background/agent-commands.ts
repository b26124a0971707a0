import { setTimeout as sleep } from "node:timers/promises";
import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { carryFlags } from "tenon/plugin-api/kit/carried-flags";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import { waitingQuestions } from "tenon/plugin-api/kit/waiting-questions";
import { Daemon } from "tenon/plugin-api/serve";
import { follow } from "./attach.ts";
import type { AgentRecord, Store } from "./store.ts";

const MAX_LISTED = 50;

export const idArgument = (scope: Scope): string => scope.use(Args).positionals[0] ?? "";

/** The command's words from `start` on. */
export function promptArgument(scope: Scope, start = 0): string {
  const { positionals, literals } = scope.use(Args);
  const prompt = [...positionals, ...literals].slice(start).join(" ");
  if (prompt.trim()) return redacted(scope, prompt);
  throw new UsageError("The agent needs something to do.", { code: "bad_arguments" });
}

/** Resolves once the daemon has opened its session, and rejects if it could not. */
export async function launch(scope: Scope, store: Store, add: () => AgentRecord): Promise<AgentRecord> {
  await scope.use(Daemon).start();
  return takenUp(add(), scope, store);
}

async function takenUp({ id }: AgentRecord, scope: Scope, store: Store): Promise<AgentRecord> {
  await scope.use(Daemon).call(`POST /api/agents/${id}/start`);
  const agent = store.agents.get(id);
  if (agent.status === "failed") throw new TenonError(agent.result ?? "", { code: "agent_failed" });
  return agent;
}

export function printStarted(scope: Scope, agent: AgentRecord): void {
  printReport(scope, agent, `${agent.id}\n`);
  if (!scope.use(Args).has("quiet"))
    scope.use(Terminal).stderr.write(`\`tenon agent attach ${agent.id}\` watches it.\n`);
}

export async function start(scope: Scope, store: Store): Promise<void> {
  const work = { prompt: promptArgument(scope), carried: carryFlags(scope) };
  printStarted(scope, await launch(scope, store, () => store.addAgent(work)));
}

export async function list(scope: Scope, store: Store): Promise<void> {
  const questions = await waitingQuestions(scope);
  const stateOf = ({ id, status }: AgentRecord): string =>
    status !== "running"
      ? status
      : !questions
        ? "paused"
        : questions.some(({ sessionId }) => sessionId === id)
          ? "asking"
          : status;
  const agents = [
    ...store.agents.where("body ->> 'status' = 'running'"),
    ...store.agents.where("body ->> 'status' != 'running'", {}, MAX_LISTED),
  ].map((agent) => ({ ...agent, status: stateOf(agent) }));
  const rows = agents.map(({ id, status, createdAt, prompt, result }) => [
    id,
    status,
    localTime(createdAt),
    oneLine(prompt, 40),
    oneLine(result ?? "", 60),
  ]);
  printReport(scope, agents, columns(rows) || "This project has no background agents.\n");
}

export async function stop(scope: Scope, store: Store): Promise<void> {
  const agent = store.end(store.agents.get(idArgument(scope)).id, "stopped");
  // The daemon lets go once the agent's commands have ended.
  let release = store.lock(agent);
  for (; !release; release = store.lock(agent)) await sleep(50, undefined, { signal: scope.use(Terminal).signal });
  release();
  printReport(scope, agent, `${agent.id} is ${agent.status}.\n`);
}

/** Says on stderr where it stands, and gives the exit code for that. */
function conclude(scope: Scope, { id, status, result }: AgentRecord): number {
  const more =
    status === "failed"
      ? ` ${result}`
      : status === "running"
        ? ""
        : ` \`tenon --session ${id}\` continues its session.`;
  scope.use(Terminal).stderr.write(printable(`${id} is ${status}.${more}\n`));
  return status === "failed" ? 1 : 0;
}

export async function logs(scope: Scope, store: Store): Promise<void> {
  const agent = store.agents.get(idArgument(scope));
  const show = await scope.list(Commands).get("sessions show")?.load();
  try {
    await show?.run(scope);
  } finally {
    conclude(scope, agent);
  }
}

export async function attach(scope: Scope, store: Store): Promise<number> {
  const agent = store.agents.get(idArgument(scope));
  if (agent.status === "running") {
    // Settings that the daemon cannot read again must not keep the user from an agent that has its own.
    if (!(await scope.use(Daemon).status())) await scope.use(Daemon).start();
    await follow((await takenUp(agent, scope, store)).id, scope);
  } else if (agent.status === "done") scope.use(Terminal).stdout.write(printable(`${agent.result}\n`));
  return conclude(scope, store.agents.get(agent.id));
}
