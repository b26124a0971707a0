// The rules on which tasks may exist, and on how they depend on each other.
import type { TaskCommand, TaskSpec } from "tenon/plugin-api/tasks";
import { nameOf, refuse, type Draft } from "./draft.ts";
import { addresseeOf, isFinished, newThread } from "./moves.ts";
import type { TaskRecord } from "./state.ts";

const MAX_UNCHAINED = 3;

const normalised = (title: string): string => title.trim().replace(/\s+/g, " ");

export function checkSpec(draft: Draft, { title, goalState, condition }: TaskSpec): void {
  if (normalised(title) === "" || goalState.trim() === "") throw refuse("A task needs a title and a goal state.");
  if (condition?.trim() === "") throw refuse("An empty condition could never be met.");
  const holder = draft.all.find(
    (task) => task.kind === "work" && !isFinished(task) && normalised(task.title) === normalised(title),
  );
  if (holder)
    throw refuse(`${nameOf(holder)} has that title, and is ${holder.state}.`, "Use that task, or replace it.");
}

export function checkCycles(draft: Draft): void {
  const waitsFor = new Map(draft.all.map(({ id, dependsOn }) => [id, dependsOn.length]));
  const dependents = new Map(draft.all.map(({ id }): [string, string[]] => [id, []]));
  for (const { id, dependsOn } of draft.all) for (const other of dependsOn) dependents.get(other)?.push(id);
  const free = [...waitsFor].flatMap(([id, count]) => (count === 0 ? [id] : []));
  for (const id of free) {
    waitsFor.delete(id);
    for (const dependent of dependents.get(id) ?? []) {
      waitsFor.set(dependent, (waitsFor.get(dependent) ?? 0) - 1);
      if (waitsFor.get(dependent) === 0) free.push(dependent);
    }
  }
  const stuck = [...waitsFor.keys()].map((id) => nameOf(draft.get(id)));
  if (stuck.length > 0) throw refuse(`That makes a cycle. These could never start: ${stuck.slice(0, 10).join(", ")}.`);
}

export function dependenciesOf(draft: Draft, ids: readonly string[]): string[] {
  const closing = ids.map((id) => draft.open(id)).find(({ kind }) => kind !== "work");
  if (closing) throw refuse(`${nameOf(closing)} is no work task, so nothing can depend on it.`);
  return [...new Set(ids)];
}

const mergingInto = (draft: Draft, id: string): string[] =>
  draft.all.flatMap((task) => (task.mergeInto === id && task.state !== "closed" ? [task.id] : []));

/** Makes the target wait for a task that merges into it. */
export function attach(draft: Draft, id: string, targetId: string): void {
  const target = draft.claim(targetId);
  if (target.kind !== "work" || target.hasStarted || target.asked || target.mergeCommit)
    throw refuse(`${nameOf(target)} cannot be merged into: only a work task that has not started can.`);
  draft.apply({ task: { ...draft.get(id), mergeInto: targetId } });
  draft.apply({ task: { ...target, dependsOn: [...new Set([...target.dependsOn, id])] } });
}

export function create(draft: Draft, spec: TaskSpec): string {
  checkSpec(draft, spec);
  const dependsOn = dependenciesOf(draft, spec.dependsOn ?? []);
  const active = draft.all.filter(({ kind, state }) => kind === "work" && (state === "waiting" || state === "running"));
  if (active.length >= MAX_UNCHAINED && dependsOn.length === 0 && spec.mergeInto === undefined) {
    throw refuse(
      `${active.length} tasks are unfinished: ${active.slice(0, 30).map(nameOf).join(", ")}.`,
      "Name what this one must follow in dependsOn or mergeInto. If it must come first, use replan.",
    );
  }
  const [related] = [...dependsOn, spec.mergeInto ?? []].flat();
  const { id } = draft.add({ ...spec, dependsOn, round: spec.round ?? (related && draft.get(related).round) });
  if (spec.mergeInto === undefined) return id;
  attach(draft, id, spec.mergeInto);
  checkCycles(draft);
  return id;
}

export function withDependencies(draft: Draft, task: TaskRecord, ids: readonly string[]): TaskRecord {
  const dependsOn = dependenciesOf(draft, ids);
  const fixed = mergingInto(draft, task.id).find((id) => !dependsOn.includes(id));
  if (fixed) throw refuse(`${nameOf(draft.get(fixed))} merges into ${task.id}, so that dependency must stay.`);
  return { ...task, dependsOn };
}

export function edit(draft: Draft, { id, change }: TaskCommand & { type: "edit" }): void {
  const before = draft.claim(id);
  const { dependsOn, model, ...goal } = change;
  const isGoalChanged = Object.keys(goal).length > 0;
  if (before.state === "completed") throw refuse(`${nameOf(before)} is completed.`);
  if ((before.state === "running" || before.asked) && (isGoalChanged || dependsOn))
    throw refuse(`${nameOf(before)} is running.`, "Stop it first, and rerun it afterwards.");
  if (goal.goalState?.trim() === "") throw refuse("A task needs a goal state.");
  const task = {
    ...(dependsOn ? withDependencies(draft, before, dependsOn) : before),
    ...goal,
    model: model ?? before.model,
  };
  draft.apply({ task });
  if (dependsOn) checkCycles(draft);
  if (!isGoalChanged || !task.place) return;

  // What was checked and reviewed was another goal. A merge that is on record must still be judged first.
  const reset = { ...task, reviewed: undefined, lastFailure: undefined, request: undefined };
  const state = task.state === "needs-decision" ? "waiting" : task.state;
  draft.apply(
    task.merge ? { task: reset } : newThread({ ...reset, state }, addresseeOf(task), "The task has been edited."),
  );
}
