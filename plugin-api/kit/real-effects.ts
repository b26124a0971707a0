import { Files } from "../files.ts";
import type { Scope } from "../scope.ts";
import type { Effect } from "../tools.ts";
import { Workspace } from "../workspace.ts";
import { resolveTyped } from "./paths.ts";

/** Effects as guards and `Permissions` take them. */
export async function withRealPaths(effects: readonly Effect[], scope: Scope): Promise<readonly Effect[]> {
  if (!effects.some((effect) => "path" in effect)) return effects;
  const files = await scope.load(Files);
  const { cwd } = scope.use(Workspace);
  return Promise.all(
    effects.map(async (effect) => {
      if (!("path" in effect)) return effect;
      const [path, typed] = [await files.resolve(effect.path, cwd), resolveTyped(effect.path, cwd)];
      return { ...effect, path, ...(typed !== path && { typed }) };
    }),
  );
}
