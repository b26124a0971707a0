import { Host } from "../host.ts";
import type { Scope } from "../scope.ts";
import { Settings, type SettingsFile } from "../settings.ts";

/**
 * Changes a setting in each file that holds it: the user's, and a trusted project's. A file in which
 * `change` makes no difference is not written. Resolves to the files that were.
 */
export async function changeWhereSaved(
  scope: Scope,
  path: string,
  change: (current: unknown) => unknown,
  targets: readonly SettingsFile[] = scope.use(Host).projectDir ? ["user", "project", "local"] : ["user"],
): Promise<string[]> {
  const unchanged = new Error("Nothing to change.");
  const written: string[] = [];
  for (const target of targets) {
    try {
      const file = await scope.use(Settings).save(target, path, (current) => {
        const next = current === undefined ? undefined : change(current);
        if (JSON.stringify(next) === JSON.stringify(current)) throw unchanged;
        return next;
      });
      written.push(file);
    } catch (error) {
      if (error !== unchanged) throw error;
    }
  }
  return written;
}
