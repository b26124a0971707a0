import { chmodSync, existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";

/** The size of what is under a directory. It makes all of it removable, since Go's module cache is read-only. */
function unlock(directory: string): number {
  chmodSync(directory, 0o700);
  return readdirSync(directory).reduce((bytes, name) => {
    const stats = lstatSync(join(directory, name));
    return bytes + (stats.isDirectory() ? unlock(join(directory, name)) : stats.size);
  }, 0);
}

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "cache clear", {
    run(scope) {
      const directory = join(scope.use(Host).home, "cache");
      const bytes = existsSync(directory) ? unlock(directory) : 0;
      rmSync(directory, { recursive: true, force: true });
      printReport(scope, { directory, bytes }, `Freed ${(bytes / 1e6).toFixed(1)} MB in ${directory}.\n`);
    },
  });
});
