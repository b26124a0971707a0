import { Settings, type Scope } from "tenon/plugin-api";
import { Forge } from "tenon/plugin-api/forge";
import type { PlaceJob } from "tenon/plugin-api/task-executor";
import { ToolGuard } from "tenon/plugin-api/tools";

const FORBIDDEN: readonly (readonly [RegExp, string])[] = [
  [/\bgit\s+(?:-\S+\s+)*stash\b(?!\s+(?:list|show))/, "All worktrees share one stash. Make a commit instead."],
  [
    /\bgit\s[^\n;&|'"]*--no-verify\b|\bgit\s+commit\s+-[a-z]*n\b|\bcore\.hooksPath=/i,
    "Hooks may not be skipped. Fix what the hook reports.",
  ],
];

/** What holds for everything that runs for a task. */
export async function limit(scope: Scope, { hosts, place }: PlaceJob): Promise<void> {
  // The graph does the waiting for a provider's limit, where it takes no slot and outlives a restart.
  const settings = { maxResetWaitMs: 0, permissions: { allow: hosts.map((host) => `net(${host})`) } };
  scope.provide(Settings, await scope.use(Settings).with(settings, "the task"));
  if (scope.has(Forge)) await (await scope.load(Forge)).restrain(scope);
  if (!place.worktree) return;
  scope.on(ToolGuard, ({ effects }) => {
    const commands = effects.flatMap((effect) => (effect.kind === "run" ? [effect.command] : []));
    const [, reason] = FORBIDDEN.find(([pattern]) => commands.some((command) => pattern.test(command))) ?? [];
    return reason === undefined ? undefined : { reason };
  });
}
