// The orchestrator's rules as one pure function: an event and a graph in; the next graph and its actions out.
import type { PullRequest } from "tenon/plugin-api/forge";
import type { CommandResult, TaskCommand } from "tenon/plugin-api/tasks";
import { adoptChains, advise, dismissAdvisors, merge, message, rerun, stop } from "./commands.ts";
import { Draft, refuse } from "./draft.ts";
import { recover, watch, type Vitals } from "./faults.ts";
import { create, edit } from "./graph.ts";
import { afterJob } from "./outcomes.ts";
import { replan } from "./replan.ts";
import { closeRounds, schedule } from "./schedule.ts";
import type { Graph, Moment, NewReport, Outcome, TaskRecord } from "./state.ts";

export type GraphEvent =
  | TaskCommand
  | { readonly type: "ended"; readonly id: string; readonly attempt: number; readonly outcome: Outcome }
  /** For display only. */
  | { readonly type: "seen"; readonly id: string; readonly pullRequest: PullRequest | undefined }
  | { readonly type: "tick"; readonly vitals: ReadonlyMap<string, Vitals> }
  /** The actor's session has opened, or is closing. It has no job under way. */
  | { readonly type: "opened" | "closing" };

export interface Transition {
  readonly graph: Graph;
  readonly changed: readonly TaskRecord[];
  readonly reports: readonly NewReport[];
  /** The tasks whose step is to be carried out, once `changed` is stored. */
  readonly start: readonly TaskRecord[];
  /** The tasks whose job is to be aborted. */
  readonly abort: readonly string[];
  /** When to send a tick, if nothing else happens first. */
  readonly wakeAt: number | undefined;
  readonly result: CommandResult;
}

const MAX_THREADS = 256;
const STEERING = new Set(["create", "edit", "rerun", "message", "replan"]);

function handle(draft: Draft, event: GraphEvent): Partial<CommandResult> | void {
  const { moment } = draft;
  const mine = (): TaskRecord[] => draft.all.filter(({ owner }) => owner === moment.actor);
  switch (event.type) {
    case "create":
      return { created: [create(draft, event.spec)] };
    case "edit":
      return edit(draft, event);
    case "stop":
      return draft.apply(stop(draft, event));
    case "rerun":
      return draft.apply(rerun(draft, event.id));
    case "message":
      return draft.apply(message(draft, event.id, event.text));
    case "advise":
      return { created: [advise(draft, event.id, event.text)] };
    case "merge":
      return { created: [merge(draft, event)] };
    case "replan":
      return replan(draft, event.plan);
    case "limit":
      if (!(event.maxThreads >= 1 && event.maxThreads <= MAX_THREADS))
        throw refuse(`The limit is 1 to ${MAX_THREADS}.`);
      return void (draft.maxThreads = event.maxThreads);
    case "ended": {
      const task = draft.get(event.id);
      return draft.apply(task.job?.attempt === event.attempt ? afterJob(task, event.outcome, moment) : undefined);
    }
    case "seen": {
      const task = draft.get(event.id);
      // A merge request is sent for the pull request as its own step read it.
      return draft.apply(
        task.merge || task.mergeCommit ? undefined : { task: { ...task, pullRequest: event.pullRequest } },
      );
    }
    case "tick":
      return mine().forEach((task) => draft.apply(watch(task, event.vitals.get(task.id), moment.now)));
    default:
      return mine().forEach((task) => draft.apply(recover(task, moment.now)));
  }
}

function recoverOrphans(draft: Draft): void {
  const { actor, now } = draft.moment;
  const others = draft.all.filter((task) => task.owner !== actor && (task.job || task.state === "running"));
  const dead = new Set([...new Set(others.map(({ owner }) => owner))].filter((owner) => !draft.moment.isOpen(owner)));
  for (const task of others) if (dead.has(task.owner)) draft.apply(recover(task, now));
}

/** Throws if the event is a command that the rules refuse. */
export function advance(before: Graph, event: GraphEvent, moment: Moment): Transition {
  const draft = new Draft(before, moment);
  if (event.type !== "ended") recoverOrphans(draft);
  const result = { created: [], rewired: [], orphaned: [], ...handle(draft, event) };
  const isTouched = (task: TaskRecord): boolean => task.owner === moment.actor && task !== before.tasks.get(task.id);
  if (STEERING.has(event.type))
    adoptChains(
      draft,
      draft.all.filter(isTouched).map(({ id }) => id),
    );
  dismissAdvisors(draft);
  closeRounds(draft);
  const wakeAt = event.type === "closing" ? undefined : schedule(draft);

  const changed = draft.all.filter((task) => task !== before.tasks.get(task.id));
  const isNewJob = ({ id, job }: TaskRecord): boolean => job?.attempt !== before.tasks.get(id)?.job?.attempt;
  return {
    graph: { tasks: draft.tasks, maxThreads: draft.maxThreads },
    changed,
    reports: draft.reports,
    start: changed.filter((task) => task.job && isNewJob(task)),
    abort: changed.filter(({ job }) => job?.isWanted === false).map(({ id }) => id),
    wakeAt,
    result,
  };
}
