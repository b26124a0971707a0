import { resolve } from "node:path";
import {
  definePlugin,
  defineSetting,
  Host,
  Plugins,
  Settings,
  UsageError,
  type ChildScope,
  type Scope,
} from "tenon/plugin-api";
import { Agent, Session, SessionGuard, SessionOpened, type SessionOptions } from "tenon/plugin-api/agent";
import { projectRoot, resolveTyped, workingDirectory } from "tenon/plugin-api/kit/paths";
import { Models } from "tenon/plugin-api/models";
import { Sessions } from "tenon/plugin-api/sessions";
import { Workspace } from "tenon/plugin-api/workspace";
import { loggedModel } from "./logged-model.ts";
import { AgentSession } from "./session.ts";

const AddedDirectories = defineSetting<readonly string[]>("addDirs");

export default definePlugin((ctx) => {
  ctx.provide(Agent, {
    async open(options = {}) {
      const outer = (options.parent ?? ctx).child();
      outer.onDispose(ctx.use(Plugins).hold());
      try {
        return await openSession(outer, options);
      } catch (error) {
        await outer.dispose();
        throw error;
      }
    },
  });
});

const addedDirectories = (scope: Scope): string[] =>
  scope
    .use(Settings)
    .get(AddedDirectories)
    .map((path) => workingDirectory(resolveTyped(path, scope.use(Host).cwd)));

/**
 * The session's own scope lies inside `outer`, whose last clean-up stops the run. So however the session
 * ends, the run is over before its processes, hooks and log go, though some of those are added later.
 */
async function openSession(outer: ChildScope, options: SessionOptions): Promise<Session> {
  const scope = outer.child();
  const cwd = workingDirectory(resolve(scope.use(Host).cwd, options.cwd ?? "."));
  if (options.settings) outer.provide(Settings, await scope.use(Settings).with(options.settings, "session options"));
  const [root, ...added] = options.roots ?? [projectRoot(cwd), ...addedDirectories(scope)];
  const workspace = { cwd, root, roots: [...new Set([root, ...added])] };
  scope.provide(Workspace, workspace);
  await options.setUp?.(scope);

  const log = await scope.use(Sessions).open(options.target ?? { kind: "new" }, scope);
  scope.onDispose(() => log.close());
  const model =
    options.selectedModel ??
    (await scope.use(Models).select(scope, { choice: options.model, previous: loggedModel(log.entries) }));

  const session = new AgentSession(scope, log, model, () => outer.dispose());
  scope.provide(Session, session);
  outer.onDispose(() => session.stop());
  const refusal = await scope.guard(SessionGuard, session);
  if (refusal) throw new UsageError(refusal.reason, { code: "session_refused", remedy: refusal.remedy });
  await scope.notify(SessionOpened, session);
  return session;
}
