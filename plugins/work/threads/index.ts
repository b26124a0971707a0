import { definePlugin, TenonError, type Scope } from "tenon/plugin-api";
import { Agent, Session } from "tenon/plugin-api/agent";
import { roleAllows } from "tenon/plugin-api/kit/name-patterns";
import { Models } from "tenon/plugin-api/models";
import { Roles } from "tenon/plugin-api/roles";
import { Thread, Threads, type ThreadOptions } from "tenon/plugin-api/threads";
import { Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { ask } from "./ask.ts";
import { dropParentsOwn, limitUi } from "./inheritance.ts";
import { guardCheckout, placeOf } from "./place.ts";

const MAX_DEPTH = 3;

const depthOf = ({ scope }: Session): number => (scope.has(Thread) ? 1 + depthOf(scope.use(Thread).parent) : 0);

export default definePlugin((ctx) => {
  const children = new WeakMap<Session, Set<Session>>();
  ctx.provide(Threads, {
    async open(scope, options) {
      const parent = scope.use(Session);
      const thread = await openThread(ctx, parent, options);
      const open = children.get(parent) ?? new Set();
      children.set(parent, open.add(thread));
      thread.scope.onDispose(() => void open.delete(thread));
      return thread;
    },
    ask,
    list: (scope) => [...(children.get(scope.use(Session)) ?? [])],
  });
});

async function openThread(root: Scope, parent: Session, options: ThreadOptions): Promise<Session> {
  if (depthOf(parent) >= MAX_DEPTH) {
    throw new TenonError(`Threads nest at most ${MAX_DEPTH} deep.`, {
      code: "thread_too_deep",
      remedy: "Do this work in the current thread.",
    });
  }
  const { label, id, taskId, round, unattended = false } = options;
  const role = await root.use(Roles).get(parent.scope, options.role);
  const modelName = options.model ?? role.model;
  const { cwd, roots, isApart } = placeOf(parent.scope.use(Workspace), options.cwd);
  return root.use(Agent).open({
    parent: parent.scope,
    cwd,
    roots,
    target: options.throwaway
      ? { kind: "memory" }
      : {
          kind: "thread",
          parentId: parent.log.id,
          parentRoot: parent.scope.use(Workspace).root,
          role: options.role,
          id,
          taskId,
          round,
        },
    selectedModel: modelName
      ? await root.use(Models).selectBeside(parent.scope, parent.model, modelName)
      : parent.model,
    async setUp(scope) {
      const ownTools: string[] = [];
      scope.provide(Thread, { parent, role: options.role, label, unattended, isApart, ownTools });
      dropParentsOwn(scope, root);
      await root.use(Roles).apply(scope, role);
      if (isApart) guardCheckout(scope, parent.scope.use(Workspace));
      await options.setUp?.(scope);
      const inherited = parent.scope.list(Tools);
      ownTools.push(...[...scope.list(Tools).keys()].filter((name) => !inherited.has(name) && roleAllows(role, name)));
      limitUi(scope);
    },
  });
}
