// Takes a run from wherever it stands to its result. Each stage first looks whether it has been done.
import { codeOf, explain, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { Permissions } from "tenon/plugin-api/permissions";
import { TaskExecutor } from "tenon/plugin-api/task-executor";
import { OrchestratorSettings, Tasks, type Place, type Report, type TaskGraph } from "tenon/plugin-api/tasks";
import type { Effect } from "tenon/plugin-api/tools";
import { checksOf, hasReproducer } from "../format/rules.ts";
import type { Plan, Step } from "../format/types.ts";
import { writePlan, type Planning } from "../planner.ts";
import { finalize } from "./finalize.ts";
import { digestOf, type Spec } from "./spec.ts";
import type { Ending, Run, RunEvent, RunStore, Stage, StopReason } from "./store.ts";
import { failureOf, finalChecks, roundOf, stageOf, STEPS_ROUND, stepsOf } from "./tasks.ts";

const CANCEL_POLL_MS = 250;
const OWN_REASONS: readonly string[] = [
  "approval_required",
  "budget_exhausted",
  "planning_failed",
  "provider_error",
  "timeout",
];

export interface Driving {
  /** The scope of the session whose threads do the work. */
  readonly scope: Scope;
  readonly store: RunStore;
  /** Leaves the run interrupted, so that it can be resumed. */
  readonly signal: AbortSignal;
  /** Fails the run, with its reason. */
  readonly deadline?: AbortSignal;
  readonly onEvent: (event: RunEvent, run: Run) => void;
}

export function newRun(spec: Spec, plan: Plan | undefined, before?: Run): Run {
  const id = `run-${randomHex(8)}`;
  const lineage = { worktree: before?.worktree ?? id, continues: before?.id };
  return {
    id,
    createdAt: Date.now(),
    spec,
    specDigest: digestOf(spec),
    ...lineage,
    plan,
    planned: {},
    stage: "worktree",
  };
}

/** Resolves to the run with its result. Rejects if it is interrupted. */
export async function drive(run: Run, driving: Driving): Promise<Run> {
  const { store } = driving;
  const release = store.lock(run);
  if (!release) throw new TenonError(`Another process is working in the worktree of ${run.id}.`, { code: "run_busy" });
  try {
    return await new Runner(store.save(run), driving).play();
  } finally {
    release();
  }
}

class Runner {
  #run: Run;
  readonly #driving: Driving;
  /** Ends the run for good, wherever it stands. */
  readonly #ended = new AbortController();
  readonly #signal: AbortSignal;

  constructor(run: Run, driving: Driving) {
    this.#run = run;
    this.#driving = driving;
    this.#signal = AbortSignal.any([
      driving.signal,
      this.#ended.signal,
      ...(driving.deadline ? [driving.deadline] : []),
    ]);
  }

  async play(): Promise<Run> {
    const { scope, store, signal } = this.#driving;
    if (!this.#run.ending) {
      const ending = await this.#work();
      signal.throwIfAborted();
      // That advice is for a chat. A run goes on through its recovery plan.
      this.#save({ ending: { ...ending, detail: ending.detail.replace(/\s*-c continues the session\./, "") } });
    }
    this.#enter("finalize");
    const records = await scope.use(Tasks).read(this.#run.spec.root, this.#run.id);
    const result = await finalize(this.#run, { scope, store, tasks: records.list() });
    this.#emit("result", { type: "result", text: [result.status, result.stopReason].filter(Boolean).join(": ") });
    return this.#save({ result });
  }

  async #work(): Promise<Ending> {
    const { store } = this.#driving;
    const notice = (): unknown => store.cancellationOf(this.#run) !== undefined && this.#ended.abort();
    const timer = setInterval(notice, CANCEL_POLL_MS);
    try {
      notice();
      this.#signal.throwIfAborted();
      return await this.#stages();
    } catch (thrown) {
      const error: unknown = this.#signal.aborted ? this.#signal.reason : thrown;
      const detail = store.cancellationOf(this.#run);
      if (detail !== undefined) return { status: "cancelled", stopReason: "cancelled", detail };
      const code = codeOf(error) ?? "";
      return {
        status: "failed",
        stopReason: OWN_REASONS.includes(code) ? (code as StopReason) : "error",
        detail: explain(error),
      };
    } finally {
      clearInterval(timer);
    }
  }

  async #stages(): Promise<Ending> {
    const { scope } = this.#driving;
    const { spec, id } = this.#run;
    if (this.#run.stage === "worktree") this.#enter("worktree");
    await this.#approve(spec.checks.map(({ command }) => command));
    const place = await this.#prepare();
    if (!this.#run.plan) this.#save({ plan: { goal: spec.goal, ...(await this.#plan(place, "plan")) } });

    const graph = await scope.use(Tasks).open(scope, id);
    const unsubscribe = graph.subscribe((reports) => this.#observe(graph, reports));
    try {
      for (const task of graph.list())
        if (graph.get(task.id).state === "waiting") graph.send({ type: "rerun", id: task.id });
      return (
        (await this.#rounds(graph, place)) ?? { status: "completed", detail: graph.list().at(-1)?.proof?.review ?? "" }
      );
    } finally {
      if (this.#signal.aborted && !this.#driving.signal.aborted) await this.#stopAll(graph);
      unsubscribe();
    }
  }

  /** The plan's steps are one round, and each phase is another. */
  async #rounds(graph: TaskGraph, place: Place): Promise<Ending | undefined> {
    const { steps, phases = [] } = this.#run.plan ?? {};
    const rounds = [...(steps ? [{ id: STEPS_ROUND, prompt: "" }] : []), ...phases];
    for (const round of rounds) {
      const isLast = round === rounds.at(-1);
      if (!graph.list().some((task) => task.round === round.id)) {
        const own = round.prompt === "" && steps ? steps : await this.#planPhase(graph, place, round, isLast);
        graph.send({ type: "replan", plan: roundOf(this.#run, round.id, own, isLast) });
      }
      this.#observe(graph, graph.reports());
      await graph.settled(this.#signal);
      this.#signal.throwIfAborted();
      const failure = failureOf(graph.list(), (id) => graph.reports(id).at(-1)?.text ?? "");
      if (failure) return failure;
    }
    return undefined;
  }

  #prepare(): Promise<Place> {
    const { scope } = this.#driving;
    const { id, worktree: name, spec } = this.#run;
    const { setUp, hosts } = scope.use(Settings).get(OrchestratorSettings);
    const job = {
      taskId: id,
      attempt: 0,
      root: spec.root,
      cwd: spec.cwd,
      base: spec.baseCommit,
      includes: [],
      name,
      setUp,
      hosts,
    };
    const context = {
      scope,
      signal: this.#signal,
      onActivity: (): void => {},
      callTool: async (): Promise<string> => "",
    };
    return scope.load(TaskExecutor).then((executor) => executor.prepare(job, context));
  }

  async #plan(place: Place, name: string, more: Partial<Planning> = {}): Promise<Pick<Plan, "steps" | "verify">> {
    const { spec, id } = this.#run;
    this.#enter("plan");
    const planning = {
      scope: this.#driving.scope,
      signal: this.#signal,
      spec,
      place,
      thread: `${id}-${name}`,
      wanted: "steps",
    } as const;
    const draft = await writePlan({ ...planning, needsReproducer: spec.needsReproducer, needsChecks: false, ...more });
    await this.#approve(checksOf(draft));
    return draft;
  }

  async #planPhase(
    graph: TaskGraph,
    place: Place,
    { id, prompt }: { id: string; prompt: string },
    isLast: boolean,
  ): Promise<readonly Step[]> {
    const { planned, spec } = this.#run;
    if (Object.hasOwn(planned, id)) return planned[id] ?? [];
    const done = graph.list().map(({ title, summary = "" }) => `${title}: ${summary}`);
    const { steps = [], verify = [] } = await this.#plan(place, `phase-${Object.keys(planned).length}`, {
      part: [prompt, ...(done.length > 0 ? ["Done so far:", ...done] : [])].join("\n"),
      needsReproducer: spec.needsReproducer && isLast && !hasReproducer(stepsOf(this.#run)),
      needsChecks: isLast && spec.intent !== "investigate" && finalChecks(this.#run).length === 0,
    });
    const all: Step[] = [
      ...steps,
      ...(verify.length > 0
        ? [{ id: `verify-phase-${randomHex(4)}`, kind: "verify", instruction: prompt, verify } as const]
        : []),
    ];
    this.#save({ planned: { ...planned, [id]: all } });
    return all;
  }

  async #approve(commands: readonly string[]): Promise<void> {
    const { scope } = this.#driving;
    const effects = [
      ...commands.map((command): Effect => ({ kind: "run", command, shell: "bash" })),
      ...this.#run.spec.hosts.map((host): Effect => ({ kind: "net", host })),
    ];
    if (!scope.has(Permissions) && !this.#run.spec.safety.yolo)
      throw new TenonError("No permissions plugin is loaded, so no check may run.", { code: "approval_required" });
    const permissions = scope.has(Permissions) ? await scope.load(Permissions) : undefined;
    if (permissions?.mode(scope) === "plan")
      throw new TenonError("Plan mode starts no run.", { code: "approval_required" });
    const refusal = await permissions?.request({ name: "bash", effects, signal: this.#signal }, scope);
    if (refusal) throw new TenonError(refusal.reason, { code: "approval_required", remedy: refusal.remedy });
  }

  async #stopAll(graph: TaskGraph): Promise<void> {
    for (const { id, state } of graph.list().toReversed())
      if (state === "running" || state === "waiting") graph.send({ type: "stop", id, reason: "The run has ended." });
    await graph.settled(this.#driving.signal);
  }

  #observe(graph: TaskGraph, reports: readonly Report[]): void {
    for (const { id, taskId, text, at } of reports) this.#emit(`report ${id}`, { type: "report", taskId, text, at });
    const tasks = graph.list();
    // The graph would wait for a key or a quota, for hours if need be, and nobody watches a run.
    const refusal = tasks.find(({ outage }) => outage)?.outage;
    if (refusal) this.#ended.abort(new TenonError(refusal, { code: "provider_error" }));
    const stage = stageOf(tasks);
    if (stage !== this.#run.stage) this.#enter(stage);
  }

  #enter(stage: Stage): void {
    const isNew = stage !== this.#run.stage;
    this.#save({ stage });
    if (isNew || stage === "worktree")
      this.#emit(stage === "worktree" ? stage : randomHex(16), { type: "stage", text: stage });
  }

  #emit(once: string, event: Omit<RunEvent, "sequence" | "at"> & { readonly at?: number }): void {
    const added = this.#driving.store.addEvent(this.#run, once, { at: Date.now(), ...event });
    if (added) this.#driving.onEvent(added, this.#run);
  }

  #save(change: Partial<Run>): Run {
    return (this.#run = this.#driving.store.save({ ...this.#run, ...change }));
  }
}
