import type { CommandResult, Replan } from "tenon/plugin-api/tasks";
import { nameOf, refuse, type Draft } from "./draft.ts";
import { attach, checkCycles, checkSpec, dependenciesOf, withDependencies } from "./graph.ts";
import { interrupt } from "./moves.ts";
import type { TaskRecord } from "./state.ts";

type Entry = NonNullable<Replan["tasks"]>[number];

/** Closed tasks as they were, and the ids of the tasks that take their place. A dropped one has none. */
type Closed = ReadonlyMap<string, { readonly task: TaskRecord; readonly heirs: string[] }>;

function close(draft: Draft, { tasks = [], keep = [], drop = [], reason }: Replan): Closed {
  const replaced = new Set(tasks.flatMap(({ from = [] }) => from));
  const named = [...new Set(keep), ...replaced, ...drop.map(({ taskId }) => taskId)];
  const twice = named.find((id, at) => named.indexOf(id) !== at);
  if (twice) throw refuse(`${twice} can be kept, replaced or dropped, but only one of those.`);
  for (const id of keep) draft.open(id);
  return new Map(
    named.slice(new Set(keep).size).map((id) => {
      const task = draft.claim(id);
      if (task.state === "completed") throw refuse(`${nameOf(task)} is completed.`, "Add a new task instead.");
      if (task.merge || task.asked) throw refuse(`${nameOf(task)} has a merge to finish.`, "Wait for it, or rerun it.");
      const why = drop.find(({ taskId }) => taskId === id)?.reason ?? reason;
      const closed = { ...interrupt(task), state: "closed", mergeInto: undefined, notBefore: undefined } as const;
      const body = `${replaced.has(id) ? "Replaced" : "Dropped"} by a replan: ${why}`;
      draft.apply({ task: closed, reports: [{ taskId: id, status: "stopped", body }] });
      return [id, { task, heirs: [] }];
    }),
  );
}

/** What to depend on in place of these: a replaced task's heirs, and a dropped one's own dependencies. */
function redirected(closed: Closed, ids: readonly string[]): string[] {
  const found = new Set(ids);
  for (const id of found) {
    const { task, heirs = [] } = closed.get(id) ?? {};
    for (const next of heirs.length > 0 ? heirs : (task?.dependsOn ?? [])) found.add(next);
  }
  return [...found].filter((id) => !closed.has(id));
}

function addEntry(draft: Draft, closed: Closed, { key: _key, from = [], ...spec }: Entry): string {
  checkSpec(draft, spec);
  const sources = from.flatMap((id) => closed.get(id)?.task ?? []);
  const { id } = draft.add(
    {
      ...spec,
      checks: spec.checks ?? sources.flatMap(({ checks = [] }) => checks),
      hosts: spec.hosts ?? sources.flatMap(({ hosts = [] }) => hosts),
      round: spec.round ?? sources[0]?.round,
      dependsOn: [],
      mergeInto: undefined,
    },
    { guidance: sources.flatMap(legacyOf) },
  );
  for (const source of sources) closed.get(source.id)?.heirs.push(id);
  return id;
}

function legacyOf(task: TaskRecord): string[] {
  const worktree = task.place?.worktree;
  return [
    ...(worktree ? [`This replaces ${nameOf(task)}, whose work is on ${worktree.branch}.`] : []),
    ...task.guidance,
  ];
}

/** A replacement takes over the first target that lies outside what it replaces. */
function inheritedTarget(closed: Closed, from: readonly string[]): string | undefined {
  const target = from.map((id) => closed.get(id)?.task.mergeInto).find((id) => id !== undefined && !from.includes(id));
  return target && closed.has(target) ? closed.get(target)?.heirs[0] : target;
}

/** Moves every dependency and target off the closed tasks. Returns the tasks that this changed. */
function rewireDependents(draft: Draft, closed: Closed): string[] {
  const affected = draft.all.filter(
    ({ state, dependsOn }) => state !== "closed" && dependsOn.some((id) => closed.has(id)),
  );
  for (const task of affected) {
    draft.apply({ task: { ...task, dependsOn: redirected(closed, task.dependsOn).filter((id) => id !== task.id) } });
  }
  for (const { id, mergeInto = "" } of draft.all) {
    const [heir] = closed.get(mergeInto)?.heirs ?? [];
    if (heir) attach(draft, id, heir);
    else if (closed.has(mergeInto)) draft.apply({ task: { ...draft.get(id), mergeInto: undefined } });
  }
  return affected.map(({ id }) => id);
}

/** Gives each open pull request, with its worktree, to an heir. Returns the closed tasks that keep theirs. */
function handOver(draft: Draft, closed: Closed): string[] {
  return [...closed.values()].flatMap(({ task, heirs }) => {
    const { id, pullRequest, place } = task;
    if (pullRequest?.state !== "open") return [];
    const heir = heirs.map((other) => draft.get(other)).find((other) => !other.mergeInto && !other.inherited);
    if (!heir) return [id];
    draft.apply({ task: { ...heir, pullRequest, inherited: place?.worktree?.name } });
    draft.apply({ task: { ...draft.get(id), pullRequest: undefined } });
    return [];
  });
}

export function replan(draft: Draft, plan: Replan): CommandResult {
  const { tasks: entries = [], rewire = [] } = plan;
  const closed = close(draft, plan);
  const ids = new Map(entries.map((entry) => [entry.key, addEntry(draft, closed, entry)]));
  if (ids.size < entries.length) throw refuse("Each new task needs a key of its own.");
  const idOf = (name: string): string => ids.get(name) ?? name;

  for (const { key, dependsOn: named = [], round, from = [] } of entries) {
    const [task, dependsOn] = [draft.get(idOf(key)), dependenciesOf(draft, named.map(idOf))];
    const follows = round === undefined && from.length === 0 ? dependsOn[0] : undefined;
    draft.apply({ task: { ...task, dependsOn, round: follows ? draft.get(follows).round : task.round } });
  }
  for (const { key, mergeInto, from = [] } of entries) {
    const target = mergeInto === undefined ? inheritedTarget(closed, from) : idOf(mergeInto);
    if (target !== undefined) attach(draft, idOf(key), target);
  }
  const rewired = rewireDependents(draft, closed);
  for (const { taskId, dependsOn } of rewire) {
    const task = draft.claim(idOf(taskId));
    if (task.state === "completed" || task.merge) throw refuse(`${nameOf(task)} is past waiting for anything.`);
    const paused = task.state === "running" ? ({ ...interrupt(task), state: "waiting" } as const) : task;
    draft.apply({ task: withDependencies(draft, paused, dependsOn.map(idOf)) });
  }
  checkCycles(draft);
  return { created: [...ids.values()], rewired, orphaned: handOver(draft, closed) };
}
