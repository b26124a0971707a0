import { EventEmitter } from "node:events";
import { resolve } from "node:path";
import { definePoint, Host, type Scope } from "tenon/plugin-api";
import { SessionGuard, type Session } from "tenon/plugin-api/agent";
import { ResourceSources } from "tenon/plugin-api/resources";
import { Tools } from "tenon/plugin-api/tools";
import { createApi } from "./api.ts";
import { followSession } from "./events.ts";
import { Extension } from "./extension.ts";
import { interceptCalls, interceptRequests } from "./hooks.ts";
import type { ToolCalls } from "./host/built-in-tools.ts";
import { interceptPrompts } from "./prompts.ts";
import { adaptTool } from "./tools.ts";

export type Factory = (api: object) => unknown;

/** What all extensions have in common. */
export interface Shared {
  readonly calls: ToolCalls;
  /** `pi.events`: one bus for the first session of each extension, one for the second, and so on. */
  readonly buses: Map<number, EventEmitter>;
}

const Attached = definePoint<true>("piExtensions");

/**
 * An extension keeps one session's state in its closure, so its factory runs once for each session. The
 * first run is at start, when flags and providers must be known. A thread shares its parent's.
 */
export async function install(path: string, factory: Factory, root: Scope, shared: Shared): Promise<void> {
  const providers = new Map<string, () => void>();
  let count = 0;

  async function instantiate(): Promise<Extension> {
    const serial = count++;
    const bus = shared.buses.get(serial) ?? new EventEmitter().setMaxListeners(0);
    shared.buses.set(serial, bus);
    const extension = new Extension(path, root, shared.calls, providers);
    extension.onEnd(() => void shared.buses.delete(serial));
    await factory(createApi(extension, bus));
    return extension;
  }

  const first = await instantiate();
  let unused: Extension | undefined = first;
  // So that --tools can name them. Each session's own copies hide these.
  for (const tool of first.tools.values()) {
    if (!root.list(Tools).has(tool.name)) root.contribute(Tools, tool.name, adaptTool(tool, first));
  }
  if (first.handles("resources_discover")) await offerResources(first);

  // A guard, since a session must not run without an extension that may be guarding it.
  root.on(SessionGuard, async (session: Session, scope) => {
    if (scope.list(Attached).has(path)) return;
    scope.contribute(Attached, path, true);
    const [isFirst, pending] = [unused !== undefined, unused ?? instantiate()];
    unused = undefined;
    const extension = await pending;
    extension.attach(session, scope);
    for (const connect of [interceptCalls, interceptRequests, interceptPrompts]) connect(extension);
    followSession(extension, isFirst);
  });
}

async function offerResources(extension: Extension): Promise<void> {
  const { root, path: source } = extension;
  const { cwd } = root.use(Host);
  const answers = await extension.fire("resources_discover", { cwd, reason: "startup" });
  root.contribute(ResourceSources, source, async (kind) =>
    answers
      .flatMap((answer) => answer[kind.replace(/s$/, "Paths")] ?? [])
      .filter((path) => typeof path === "string")
      .map((path) => ({ path: resolve(cwd, path), origin: "user", source })),
  );
}
