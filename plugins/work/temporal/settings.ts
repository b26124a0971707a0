import { defineSetting, Settings, TenonError } from "tenon/plugin-api";
import type { Git } from "tenon/plugin-api/kit/git";

export const TemporalSettings = defineSetting<{
  readonly address?: string;
  readonly remote: string;
  readonly taskQueue?: string;
  readonly timeoutMs: number;
}>("temporal");

/** A worker has one clone, so each repository has a queue. Its SSH and HTTPS addresses give the same name. */
export async function queueOf(git: Git): Promise<string> {
  const { remote, taskQueue } = git.scope.use(Settings).get(TemporalSettings);
  const url = await git.ask("remote", "get-url", remote);
  if (url === undefined) {
    throw new TenonError(`${git.cwd} has no git remote "${remote}", through which work would reach other machines.`, {
      code: "no_remote",
      remedy: "Add it, or name another in temporal.remote.",
    });
  }
  const path = url.replace(/^(\w+:\/\/[^/]*|[^/]*:)/, "").replace(/(\.git)?\/*$/, "");
  return taskQueue ?? ["tenon", ...path.toLowerCase().split("/").filter(Boolean).slice(-2)].join("/");
}
