import { join } from "node:path";
import { definePlugin, Host } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { Sessions, type SessionTarget } from "tenon/plugin-api/sessions";
import { Storage } from "tenon/plugin-api/storage";
import { Workspace } from "tenon/plugin-api/workspace";
import { prune } from "./directory.ts";
import { memoryLog, storedLog } from "./logs.ts";
import { MIGRATIONS } from "./migrations.ts";
import { SessionStore, type SessionRow } from "./store.ts";
import { checkId, findExisting, requestedTarget } from "./targets.ts";

export default definePlugin((ctx) => {
  const [host, storage, args] = [ctx.use(Host), ctx.use(Storage), ctx.use(Args)];
  let opening: Promise<SessionStore> | undefined;

  async function openStore(): Promise<SessionStore> {
    const directory = join(host.home, "sessions");
    const store = new SessionStore(await storage.open(join(directory, "sessions.db"), MIGRATIONS));
    ctx.onDispose(() => prune(directory, storage));
    ctx.onDispose(() => store.close());
    return store;
  }

  function find(store: SessionStore, target: SessionTarget, project: string): SessionRow | undefined {
    if (target.kind === "existing") return findExisting(store, target.id, project);
    if (target.kind === "named") return store.named(target.id, project);
    if (target.kind !== "latest") return undefined;
    const latest = store.latest(project);
    if (!latest) host.warn("This project has no session to continue, so a new one was started.");
    return latest;
  }

  ctx.provide(Sessions, {
    async open(given, scope) {
      const { root, cwd } = scope.use(Workspace);
      const target = given.kind === "requested" ? requestedTarget(args) : given;
      const id = target.kind === "named" ? checkId(target.id) : randomHex(16);
      if (target.kind === "memory" || args.has("no-session")) return memoryLog(id);
      const store = await (opening ??= openStore()).catch((error: unknown) => {
        // The cause may be mended before the next session is opened.
        opening = undefined;
        throw error;
      });
      const fresh = { id, project: root, cwd, token: randomHex(24), created_at: Date.now() };
      return storedLog(store, storage, find(store, target, root) ?? fresh);
    },
  });
});
