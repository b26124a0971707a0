import { existsSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Host, messageOf, type Refusal, type Scope, type Undo } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import { Thread } from "tenon/plugin-api/threads";
import type { VettedCall } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { covers, withChanges } from "./changes.ts";
import { gitFor, type Git } from "./git.ts";
import { keepHistory } from "./history.ts";
import { isPrompt } from "./notice.ts";
import { prune } from "./prune.ts";
import { createRow, readRows, saveRow, type Row } from "./records.ts";
import type { Limits } from "./settings.ts";
import { takeSnapshot, type Snapshot } from "./snapshots.ts";
import { observe, statsOf } from "./states.ts";
import { Store } from "./store.ts";

/** Causes for which work goes on without undo, after a warning. Any other failure stops the call. */
const TOLERATED = new Set(["not_recordable", "spawn_failed", "git_failed"]);

/** One run's checkpoint, while it is being taken. */
interface Recording {
  /** Keeps it open until that session's run has ended. */
  readonly join: (caller: Session) => void;
  row?: Row;
  /** Set once every root has been recorded or refused. */
  snapshots?: readonly Snapshot[];
}

/** Records each run: a file before a tool writes it, everything before a command, and what differs at the end. */
export class Recorder {
  readonly #ctx: Scope;
  readonly #limits: Limits;
  readonly #stores = new Map<string, Store>();
  readonly #running = new Map<string, Recording>();
  readonly #settling = new Map<string, Promise<void>>();
  /** What has been warned about, and is not tried again. */
  readonly #refused = new Set<string>();

  constructor(ctx: Scope, limits: Limits) {
    this.#ctx = ctx;
    this.#limits = limits;
  }

  storeOf(scope: Scope): Store {
    const { root } = scope.use(Workspace);
    const store = this.#stores.get(root) ?? new Store(this.#ctx, this.#limits, root);
    this.#stores.set(root, store);
    return store;
  }

  /** Resolves once the session's last run is recorded, to whether a new one is changing files. */
  async isBusy(session: Pick<Session, "scope"> & { readonly log: { readonly id: string } }): Promise<boolean> {
    await this.#settling.get(keyOf(session));
    return this.#running.has(keyOf(session));
  }

  /** A thread's changes belong to the last prompt of the session that the user sees. */
  async beforeChange(caller: Session, { effects, signal }: VettedCall): Promise<Refusal | undefined> {
    const session = ownerOf(caller);
    if (!session) return undefined;
    const { roots } = session.scope.use(Workspace);
    const written = effects.flatMap((effect) => (effect.kind === "write" ? [effect.path] : []));
    const paths = written.filter((path) => roots.some((root) => isInside(root, path)));
    const isBroad = effects.some(({ kind }) => kind === "run" || kind === "unknown") || paths.some(reachesFar);
    if (!isBroad && paths.length === 0) return undefined;
    const recording = this.#running.get(keyOf(session)) ?? this.#begin(session);
    recording.join(caller);
    if (recording.snapshots && paths.length === 0) return undefined;

    const store = this.storeOf(session.scope);
    try {
      await this.#settling.get(keyOf(session));
      await store.locked(async () => {
        let row = (recording.row ??= createRow(
          store,
          session.log.id,
          session.log.entries.findLast(isPrompt)?.id ?? null,
        ));
        if (isBroad) recording.snapshots ??= await this.#recordRoots(store, row.id, roots, signal);
        const { snapshots = [] } = recording;
        const fresh = [...new Set(paths.flatMap(withMissingParents))].filter(
          (path) => !(path in row.touched) && !snapshots.some((snapshot) => covers(snapshot, path)),
        );
        const touched = { ...row.touched, ...Object.fromEntries(fresh.map((path) => [path, observe(store, path)])) };
        row = recording.row = { ...row, touched, snapshots: snapshots.map(({ id }) => id) };
        saveRow(store, row);
      }, signal);
      return undefined;
    } catch (error) {
      return {
        reason: `the workspace could not be recorded for undo: ${messageOf(error)}`,
        remedy: `Check ${store.directory}, or set checkpoints.enabled to false.`,
      };
    }
  }

  #begin(session: Session): Recording {
    const key = keyOf(session);
    const callers = new Map<Session, Undo>();
    const join = (caller: Session): void => {
      if (!callers.has(caller))
        callers.set(
          caller,
          caller.subscribe(({ type }) => type === "agent_settled" && leave(caller)),
        );
    };
    const leave = (caller: Session): void => {
      callers.get(caller)?.();
      callers.delete(caller);
      if (callers.size === 0) void settle();
    };
    const recording: Recording = { join };
    if (session.busy) join(session);
    this.#running.set(key, recording);
    const settle = (): Promise<void> | undefined => {
      if (this.#running.get(key) === recording) {
        unsubscribe();
        this.#running.delete(key);
        this.#settling.set(key, this.#finish(session.scope, recording));
      }
      return this.#settling.get(key);
    };
    // A thread may outlast the run that started it, and the next prompt needs a checkpoint of its own.
    const unsubscribe = session.subscribe((event) => {
      if (event.type === "message_end" && event.message.role === "user" && !callers.has(session)) void settle();
    });
    session.scope.onDispose(settle);
    return recording;
  }

  async #finish(scope: Scope, recording: Recording): Promise<void> {
    const store = this.storeOf(scope);
    const git = gitFor(store, scope.use(Workspace).roots);
    try {
      await store.locked(async () => {
        const [row] = readRows(store, "WHERE id = ? AND status = 'unfinished'", recording.row?.id ?? 0);
        if (row) saveRow(store, { ...(await withChanges(store, git, row)), status: "applied" });
        await prune(store);
      });
    } catch (error) {
      this.#ctx.use(Host).warn(`The end of this run could not be recorded for undo: ${messageOf(error)}`, error);
    } finally {
      // The session keeps its clean-up, and with it this object.
      delete recording.snapshots;
    }
  }

  async #recordRoots(store: Store, id: number, roots: readonly string[], signal: AbortSignal): Promise<Snapshot[]> {
    const git: Git = gitFor(store, roots, signal);
    const snapshots: Snapshot[] = [];
    for (const root of roots) {
      const snapshot = await this.#attempt(`There is no undo for what commands change in ${root}`, () =>
        takeSnapshot(store, git, root, signal),
      );
      if (snapshot) snapshots.push(snapshot);
      for (const repository of snapshot?.repositories ?? (existsSync(join(root, ".git")) ? [root] : [])) {
        await this.#attempt(`The git history of ${repository} is not kept`, () =>
          keepHistory(store, git, id, repository),
        );
      }
    }
    return snapshots;
  }

  async #attempt<T>(consequence: string, work: () => Promise<T>): Promise<T | undefined> {
    if (this.#refused.has(consequence)) return undefined;
    try {
      return await work();
    } catch (error) {
      const code = codeOf(error) ?? "";
      if (!TOLERATED.has(code)) throw error;
      const lacksGit = code === "spawn_failed";
      const warning = lacksGit
        ? "git cannot be started, so there is no undo for what commands change."
        : `${consequence}: ${messageOf(error)}.`;
      if (!this.#refused.has(warning)) this.#ctx.use(Host).warn(warning, error);
      this.#refused.add(warning);
      if (code === "not_recordable") this.#refused.add(consequence);
      return undefined;
    }
  }
}

/** Nothing for a thread in a checkout of its own, which is its opener's to keep or discard. */
function ownerOf(session: Session): Session | undefined {
  if (!session.scope.has(Thread)) return session;
  const { isApart, parent } = session.scope.use(Thread);
  return isApart ? undefined : ownerOf(parent);
}

const keyOf = ({ scope, log }: { scope: Scope; log: { id: string } }): string =>
  `${log.id} ${scope.use(Workspace).root}`;

const reachesFar = (path: string): boolean => path.split("/").includes(".git") || statsOf(path)?.isDirectory() === true;

const withMissingParents = (path: string): string[] =>
  ancestors(path).filter((part) => part === path || !statsOf(part));
