// What the footer says about a session.
import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Host } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { isInside } from "tenon/plugin-api/kit/paths";
import { Workspace } from "tenon/plugin-api/workspace";

export interface Facts {
  readonly model: string;
  readonly thinking: string | undefined;
  /** From 0 to 1. */
  readonly contextUsed: number;
  readonly cost: number;
  readonly directory: string;
  readonly branch: string | undefined;
}

const textAt = (path: string): string => (statSync(path).isFile() ? readFileSync(path, "utf8").trim() : "");

/** Read from the files, since starting git would cost more than all the rest of a frame. */
function branchOf(root: string): string | undefined {
  try {
    const linked = /^gitdir: (.+)/.exec(textAt(join(root, ".git")))?.[1];
    const head = textAt(resolve(root, linked ?? ".git", "HEAD"));
    return /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? /^[\da-f]{7}/.exec(head)?.[0];
  } catch {
    return undefined;
  }
}

export function factsOf({ scope, model, contextTokens }: Session, cost: number): Facts {
  const { cwd, root } = scope.use(Workspace);
  const home = scope.use(Host).env["HOME"];
  return {
    model: model.id,
    thinking: model.reasoning ? model.thinkingLevel : undefined,
    contextUsed: contextTokens / model.contextWindow,
    cost,
    directory: home && home !== "/" && isInside(home, cwd) ? `~${cwd.slice(home.length)}` : cwd,
    branch: branchOf(root),
  };
}
