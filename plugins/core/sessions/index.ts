import { definePlugin } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { Sessions } from "tenon/plugin-api/sessions";
import type { Store } from "./directory.ts";
import { openLog } from "./open.ts";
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

  ctx.provide(Sessions, { open: (target, scope) => openLog(target, scope, open).catch(explainDamage) });
  ctx.provide(SessionLibrary, {
    projectOf: (root) => projectOf(ctx.use(Args), root),
    list: (filter) => using(({ list }, store) => list(store, filter)),
    find: (id, project) => using(({ find }, store) => find(store, id, project)),
    read: (session) => using(({ read }, store) => read(store, session)),
    add: (session) => using(({ add }, store) => add(store, session)),
    rename: (session, name) => using(({ rename }, store) => rename(store, session, name)),
    delete: (session) => using(({ remove }, store) => remove(store, session)),
    usage: (filter) => using((_, { sql }) => usageRows(sql, filter)),
    choose: async (scope) => (await import("./picker.ts")).choose(scope),
  });
});
