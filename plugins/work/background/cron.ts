// Schedules: what the commands and the tool share, and the commands.
import type { Scope } from "tenon/plugin-api";
import { Agent } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { carriedOptions, carryFlags } from "tenon/plugin-api/kit/carried-flags";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { oneLine } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import { Daemon } from "tenon/plugin-api/serve";
import { idArgument, launch, printStarted, promptArgument } from "./agent-commands.ts";
import type { AgentRecord, Schedule, Store } from "./store.ts";
import { localZone, nextTime } from "./timing.ts";

export function listText(schedules: readonly Schedule[]): string {
  const rows = schedules.map(({ id, schedule, nextAt, lastAgentId, prompt }) => [
    id,
    schedule,
    nextAt === undefined ? "off" : `next ${localTime(nextAt)}`,
    lastAgentId ? `last agent ${lastAgentId}` : "",
    oneLine(prompt, 60),
  ]);
  return columns(rows) || "This project has no schedules.\n";
}

export async function add(
  scope: Scope,
  store: Store,
  schedule: Parameters<Store["addSchedule"]>[0],
): Promise<Schedule> {
  nextTime(schedule, Date.now());
  const daemon = scope.use(Daemon);
  await daemon.start();
  const added = store.addSchedule(schedule);
  await daemon.call(`POST /api/schedules/${added.id}/check`).catch((error: unknown) => {
    store.schedules.remove(added);
    throw error;
  });
  return added;
}

/** In the daemon, whose keys and flags count: a model or a role that is missing is told now, and not at night. */
export async function check({ id, carried }: Schedule, scope: Scope): Promise<void> {
  const session = await (await scope.load(Agent)).open({ ...carriedOptions(carried, id), target: { kind: "memory" } });
  await session.close();
}

export async function change(
  action: "enable" | "disable" | "remove",
  id: string,
  scope: Scope,
  store: Store,
): Promise<Schedule> {
  if (action === "enable") await scope.use(Daemon).start();
  const schedule = store.schedules.update(id, (old) => ({
    nextAt: action === "enable" ? nextTime(old, Date.now()) : undefined,
  }));
  if (action === "remove") store.schedules.remove(schedule);
  return schedule;
}

export function runNow(typed: string, scope: Scope, store: Store): Promise<AgentRecord> {
  const { id } = store.schedules.get(typed);
  return launch(scope, store, () => {
    const agent = store.addAgent(store.schedules.get(id), id);
    store.schedules.update(id, () => ({ lastAgentId: agent.id }));
    return agent;
  });
}

const changing =
  (action: Parameters<typeof change>[0]) =>
  async (scope: Scope, store: Store): Promise<void> => {
    const schedule = await change(action, idArgument(scope), scope, store);
    printReport(scope, schedule, action === "remove" ? `Removed ${schedule.id}.\n` : listText([schedule]));
  };

export const CRON_COMMANDS: Readonly<Record<string, (scope: Scope, store: Store) => Promise<void>>> = {
  async add(scope, store) {
    const args = scope.use(Args);
    const timing = {
      schedule: idArgument(scope),
      timezone: args.string("timezone") ?? localZone(),
      once: args.has("once"),
    };
    const schedule = await add(scope, store, {
      ...timing,
      prompt: promptArgument(scope, 1),
      carried: carryFlags(scope),
    });
    printReport(scope, schedule, listText([schedule]));
  },
  async list(scope, store) {
    const schedules = store.schedules.where("1");
    const isIdle = schedules.some(({ nextAt }) => nextAt) && !(await scope.use(Daemon).status());
    printReport(scope, schedules, listText(schedules) + (isIdle ? "Nothing runs until `tenon daemon start`.\n" : ""));
  },
  run: async (scope, store) => printStarted(scope, await runNow(idArgument(scope), scope, store)),
  enable: changing("enable"),
  disable: changing("disable"),
  remove: changing("remove"),
};
