import { existsSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { BuiltInRoles } from "tenon/plugin-api/roles";
import { Storage, type Database } from "tenon/plugin-api/storage";
import { Tasks, type TaskGraph } from "tenon/plugin-api/tasks";
import { MIGRATIONS } from "./migrations.ts";
import { ROLES } from "./roles.ts";

const CONCERN = `
  SELECT max(state NOT IN ('completed', 'closed') OR owner = @session) AS project, max(owner = @session) AS session
  FROM graphs JOIN tasks ON graph = key WHERE root = @root AND name = ''`;

const UNFINISHED = `
  SELECT DISTINCT name FROM graphs JOIN tasks ON graph = key WHERE root = ? AND state NOT IN ('completed', 'closed')`;

export default definePlugin((ctx) => {
  const file = join(ctx.use(Host).home, "tasks.db");
  const graphs = new WeakMap<Session, Map<string, Promise<TaskGraph>>>();
  let opening: Promise<Database> | undefined;
  ctx.onDispose(async () => void (await opening?.catch(() => {}))?.close());

  function database(): Promise<Database> {
    opening ??= ctx.use(Storage).open(file, MIGRATIONS);
    opening.catch(() => (opening = undefined));
    return opening;
  }

  ctx.provide(Tasks, {
    open(scope, name = "") {
      const session = scope.use(Session);
      const open = graphs.get(session) ?? new Map<string, Promise<TaskGraph>>();
      const start = async (): Promise<TaskGraph> =>
        (await import("./engine.bundle.ts")).openGraph(await database(), session, name);
      const graph = open.get(name) ?? start();
      graphs.set(session, open.set(name, graph));
      graph.catch(() => open.delete(name));
      return graph;
    },
    read: async (root, name = "") => (await import("./engine.bundle.ts")).readGraph(await database(), root, name, ctx),
    unfinished: async (root) => (await database()).prepare<[string], string>(UNFINISHED).pluck().all(root),
    async concern(root, session) {
      type Row = { project: number | null; session: number | null };
      const row = existsSync(file)
        ? (await database()).prepare<object, Row>(CONCERN).get({ root, session })
        : undefined;
      return { project: row?.project === 1, session: row?.session === 1 };
    },
  });
  for (const [name, role] of Object.entries(ROLES)) ctx.contribute(BuiltInRoles, name, role);
});
