import { definePlugin } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { Chat } from "tenon/plugin-api/chat";
import { Args, Commands } from "tenon/plugin-api/cli";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { Sessions } from "tenon/plugin-api/sessions";
import type { Store } from "./directory.ts";
import { openLog } from "./open.ts";
import { indexWhenIdle } from "./search/idle.ts";
import { explainDamage, lazyStore } from "./stores.ts";
import { projectOf } from "./targets.ts";
import { usageRows } from "./usage.ts";

type Library = typeof import("./library.ts");

export default definePlugin((ctx) => {
  const open = lazyStore(ctx);
  const using = <T>(work: (library: Library, store: Store) => T | Promise<T>): Promise<T> =>
    Promise.all([import("./library.ts"), open()])
      .then(([library, store]) => work(library, store))
      .catch(explainDamage);

  ctx.provide(Sessions, {
    async open(target, scope) {
      const log = await openLog(target, scope, open).catch(explainDamage);
      if (target.kind !== "thread" && target.kind !== "memory" && scope.has(Chat) && !ctx.use(Args).has("no-session"))
        indexWhenIdle(scope, open);
      return log;
    },
  });
  ctx.provide(SessionLibrary, {
    projectOf: (root) => projectOf(ctx.use(Args), root),
    list: (filter) => using(({ list }, store) => list(store, filter)),
    find: (id, project) => using(({ find }, store) => find(store, id, project)),
    read: (session) => using(({ read }, store) => read(store, session)),
    add: (session) => using(({ add }, store) => add(store, session)),
    rename: (session, name) => using(({ rename }, store) => rename(store, session, name)),
    delete: (session) => using(({ remove }, store) => remove(store, session)),
    usage: (filter) => using((_, { sql }) => usageRows(sql, filter)),
    search: (query, signal) =>
      using(async (_, store) => (await import("./search/query.ts")).search(store, query, signal)),
    choose: async (scope) => (await import("./picker.ts")).choose(scope),
  });
  ctx.contribute(Commands, "sessions archive", {
    run: async (scope) => (await import("./upkeep/archive.ts")).archiveCommand(scope),
  });
  ctx.contribute(Commands, "sessions repair", {
    run: async (scope) => (await import("./upkeep/repair.ts")).repairCommand(scope, open),
  });
  ctx.contribute(DoctorChecks, "sessions", async () =>
    (await import("./upkeep/doctor.ts")).check(await open()).catch(explainDamage),
  );
});
