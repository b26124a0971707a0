import { relative } from "node:path";
import { TenonError } from "tenon/plugin-api";
import type {
  Checkpoint,
  CheckpointOwner,
  Checkpoints,
  RecoveredRef,
  Restoration,
  RestoreOptions,
} from "tenon/plugin-api/checkpoints";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { applySteps } from "./apply.ts";
import { gitFor, type Git } from "./git.ts";
import { RESTORED } from "./notice.ts";
import { diffFor, fileChange, planFor, reversed, type Plan } from "./plan.ts";
import type { Recorder } from "./recorder.ts";
import { readRows, saveRow, type Row, type Step } from "./records.ts";
import { recoverRefs } from "./recovery.ts";
import type { Store } from "./store.ts";

const OVERWRITE = "Overwrite";
const MAX_LISTED = 40;

const checkpointOf = ({ id, entryId, createdAt, status }: Row): Checkpoint => ({ id, entryId, createdAt, status });

const changesFiles = ({ steps, skipped, snapshots, touched }: Row): boolean =>
  steps.length + skipped.length + snapshots.length + Object.keys(touched).length > 0;

const nameOf = ({ scope }: CheckpointOwner, path: string): string => relative(scope.use(Workspace).cwd, path);

export class Service implements Checkpoints {
  readonly #recorder: Recorder;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  async list(session: CheckpointOwner): Promise<Checkpoint[]> {
    await this.#recorder.isBusy(session);
    const store = this.#recorder.storeOf(session.scope);
    const rows = await store.locked(() => readRows(store, "WHERE session = ? ORDER BY id", session.log.id));
    return rows.filter(changesFiles).map(checkpointOf);
  }

  preview(session: CheckpointOwner, { id, redo = false }: { id?: number; redo?: boolean } = {}): Promise<Restoration> {
    return this.#whenIdle(session, async (store, git) => {
      const { row, steps, skipped } = await planFor(store, git, choose(store, session, redo, id));
      const files = steps.map((step) => ({
        ...fileChange(step),
        diff: diffFor(store, nameOf(session, step.path), step),
      }));
      return { checkpoint: checkpointOf(row), files, skipped };
    });
  }

  restore(session: CheckpointOwner, options: RestoreOptions = {}): Promise<Restoration> {
    return this.#move(session, false, options);
  }

  redo(session: CheckpointOwner, options: RestoreOptions = {}): Promise<Restoration> {
    return this.#move(session, true, options);
  }

  recoverGit(session: CheckpointOwner): Promise<RecoveredRef[]> {
    return this.#whenIdle(session, (store, git) => recoverRefs(store, git, session.log.id));
  }

  /** The store is not held while the user thinks, so the plan is made again after each answer. */
  async #move(session: CheckpointOwner, redo: boolean, { id, force }: RestoreOptions): Promise<Restoration> {
    const agreed = new Map<string, string>();
    for (;;) {
      const outcome = await this.#whenIdle(session, async (store, git) => {
        const plan = await planFor(store, git, choose(store, session, redo, id));
        const conflicts = plan.steps.filter(
          (step) => step.overwritesEdit && !force && agreed.get(step.path) !== step.from,
        );
        return conflicts.length > 0 ? { row: plan.row, conflicts } : carryOut(store, session, plan);
      });
      if ("files" in outcome) return outcome;
      await confirm(session, outcome.row, outcome.conflicts);
      for (const { path, from } of outcome.conflicts) agreed.set(path, from);
    }
  }

  async #whenIdle<T>(session: CheckpointOwner, work: (store: Store, git: Git) => Promise<T>): Promise<T> {
    if (await this.#recorder.isBusy(session)) {
      throw new TenonError("This session is still changing files.", { code: "session_busy", remedy: "Stop it first." });
    }
    const store = this.#recorder.storeOf(session.scope);
    return store.locked(() => work(store, gitFor(store, session.scope.use(Workspace).roots)));
  }
}

function choose(store: Store, { log }: CheckpointOwner, redo: boolean, id: number | undefined): Row {
  const clause = redo ? "status = 'undone' ORDER BY movedAt DESC" : "status != 'undone' ORDER BY id DESC";
  const rows = readRows(store, `WHERE session = ? AND ${clause}`, log.id);
  const row = rows.find((row) => (id === undefined ? changesFiles(row) : row.id === id));
  if (row) return row;
  const others = store.db.prepare<[string], string>(
    "SELECT session FROM checkpoints WHERE session != ? ORDER BY id DESC",
  );
  const other = redo ? undefined : others.pluck().get(log.id);
  throw new TenonError(`This session has nothing to ${redo ? "redo" : "undo"}.`, {
    code: "no_checkpoint",
    remedy: other && `Session ${other} has checkpoints: tenon sessions undo ${other} --preview`,
  });
}

function listed(lines: readonly string[]): string {
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return [...lines.slice(0, MAX_LISTED), ...more].map((line) => `  ${line}`).join("\n");
}

async function confirm(session: CheckpointOwner, { status }: Row, conflicts: readonly Step[]): Promise<void> {
  const title =
    status === "unfinished"
      ? "tenon stopped before this prompt ended, so it cannot tell its changes to these files from yours"
      : "These files have been edited since";
  const detail = listed(conflicts.map(({ path }) => nameOf(session, path)));
  const ui = session.scope.has(Ui) ? await session.scope.load(Ui) : undefined;
  if ((await ui?.select({ title, detail, options: ["Cancel", OVERWRITE] })) === OVERWRITE) return;
  throw new TenonError(ui ? "Nothing was changed." : `Nothing was changed. ${title}:\n${detail}`, {
    code: "undo_conflict",
    remedy: ui
      ? undefined
      : `--force overwrites them, and ${status === "undone" ? "another undo" : "--redo"} then brings them back.`,
  });
}

function carryOut(store: Store, session: CheckpointOwner, { row, steps, skipped }: Plan): Restoration {
  // The way back is saved first. After an attempt that was cut short, its part of the way still counts.
  const reverse = [...new Map([...row.reverse, ...steps.map(reversed)].map((step) => [step.path, step])).values()];
  saveRow(store, { ...row, reverse });
  const failures = applySteps(store, steps);
  const failed = new Set(failures.map(({ path }) => path));
  const status = row.status === "undone" ? "applied" : "undone";
  const moved: Row = { ...row, status, steps: reverse, reverse: [], snapshots: [], touched: {} };
  saveRow(store, moved);

  const files = steps.filter(({ path }) => !failed.has(path)).map(fileChange);
  const lines = files
    .filter((file) => !file.isDirectory)
    .map(({ action, path }) => `${action}d ${nameOf(session, path)}`);
  const what =
    status === "undone" ? "undid the file changes of an earlier prompt" : "put back file changes that had been undone";
  const data = `The user ${what}. Read these files again before you rely on them. Doing so has:\n${listed(lines)}`;
  if (lines.length > 0) session.append({ type: "custom", customType: RESTORED, data });
  return { checkpoint: checkpointOf(moved), files, skipped: [...skipped, ...failures] };
}
