import { chmodSync, lstatSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host, TenonError } from "tenon/plugin-api";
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
      const stats = lstatSync(directory, { throwIfNoEntry: false });
      // What a link leads to may be shared with other programs.
      if (stats?.isSymbolicLink())
        throw new TenonError(`${directory} is a link to ${readlinkSync(directory)}.`, {
          code: "linked_cache",
          remedy: "Empty that directory yourself, if it holds only tenon's files.",
        });
      const bytes = stats?.isDirectory() ? unlock(directory) : 0;
      rmSync(directory, { recursive: true, force: true });
      printReport(scope, { directory, bytes }, `Freed ${(bytes / 1e6).toFixed(1)} MB in ${directory}.\n`);
    },
  });
});
