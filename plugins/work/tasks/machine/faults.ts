// Provider outages, silent threads and dead processes.
import type { Activity, ThreadResult } from "tenon/plugin-api/task-executor";
import { go, halt, isFinished, MINUTE, newThread, report } from "./moves.ts";
import type { Move, TaskRecord, ThreadStep } from "./state.ts";
import { escalate, needsDecision } from "./triage.ts";

const WAIT_WITHOUT_RESET = 15 * MINUTE;
const SILENCE = { idle: 30 * MINUTE, inCall: 60 * MINUTE };

const minutes = (elapsed: number): string => `${Math.round(elapsed / MINUTE)} min`;

export function afterOutage(
  task: TaskRecord,
  step: ThreadStep,
  { kind, text, resetsAt, progressed }: ThreadResult & { ended: "account" },
  now: number,
): Move {
  const { role } = step;
  if (step.purpose === "wrap-up") return halt(task, "failed", text);
  if (step.outage?.kind === kind && !progressed) {
    const again = `The provider refused again, with no progress in between: ${text}`;
    if (role === "advisor") return halt(task, "failed", again);
    return role === "triage"
      ? needsDecision(task, again)
      : escalate({ ...task, obstacle: "error" }, { role, text: again });
  }
  const resumeAt = resetsAt !== undefined && resetsAt > now ? resetsAt + MINUTE : now + WAIT_WITHOUT_RESET;
  const state = role === "triage" || role === "advisor" ? task.state : "waiting";
  const waiting = go({ ...task, state }, { ...step, outage: { kind, text } }, resumeAt);
  return report(waiting, "waiting", `${text}\nThe ${role} resumes at ${new Date(resumeAt).toISOString()}.`);
}

export interface Vitals extends Activity {
  /** The last sign of life. */
  readonly at: number;
}

/** `vitals` is absent if this process has no run for the task's job. */
export function watch(task: TaskRecord, vitals: Vitals | undefined, now: number): Move | undefined {
  if (!task.job || task.step?.kind !== "thread") return undefined;
  const silence = now - (vitals?.at ?? task.updatedAt);
  if (!vitals) {
    const lost = { ...task, job: undefined };
    return task.job.isWanted
      ? halt(lost, "stopped", `Its thread has had no live run for ${minutes(silence)}.`)
      : { task: lost };
  }
  const limit = vitals.callsRunning > 0 ? SILENCE.inCall : SILENCE.idle;
  if (!task.job.isWanted || vitals.isCompacting || silence < limit) return undefined;
  return halt(task, "stopped", `Its ${task.step.role} was silent for ${minutes(silence)}. rerun_task continues it.`);
}

/** For a task whose session has ended. A merge request that was under way is judged, never sent again. */
export function recover(before: TaskRecord, now: number): Move | undefined {
  if (!before.job && before.state !== "running" && before.step?.kind !== "merge") return undefined;
  const step = before.step?.kind === "merge" ? ({ kind: "gate", purpose: "after" } as const) : before.step;
  const task = { ...before, step, job: undefined };
  if (task.stopAfter !== undefined) return halt(task, "stopped", task.stopAfter);
  if (task.kind === "advice" && !isFinished(task)) return halt(task, "stopped", "Its session ended.");
  if (task.state !== "running") return { task };
  const isTriage = step?.kind === "thread" && step.role === "triage" && !step.outage;
  const waiting = { ...task, state: "waiting" } as const;
  const text = `Its session ended while it ran, and it was silent for ${minutes(now - task.updatedAt)}. It restarts with that session.`;
  return report(
    isTriage ? newThread({ ...waiting, lostCopy: step.thread }, "triage") : { task: waiting },
    "waiting",
    text,
  );
}
