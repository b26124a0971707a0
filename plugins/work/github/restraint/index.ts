// Keeps a task's threads from merging and from the user's GitHub credentials.
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Environment, Refusal, Scope } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { ReadablePaths } from "tenon/plugin-api/permissions";
import { CommandEnvironments } from "tenon/plugin-api/processes";
import { ToolGuard, ToolLimits, type VettedCall } from "tenon/plugin-api/tools";
import { mergeInScript, refusalOf } from "./merges.ts";
import { WRAPPER_CODE, WRAPPER_ID } from "./wrapper.generated.ts";

const MERGE_TOOL =
  /merge[_-]?(?:pull[_-]?request|pr$)|(?:pull[_-]?request|pr)[_-]?merge$|(?<!disable.*)auto[_-]?merge|enqueue[_-]?pull/i;
const TOKEN_NAME = /^(?:\w+_)?(?:GH|GITHUB)_(?:\w+_)?(?:TOKEN|PAT)$/i;

const LAUNCHER = '#!/bin/sh\nexec "${TENON_NODE:-node}" "${0%/*}/gh-wrapper.cjs" "$@"\n';

/** Returns the wrapper's directory. Once it is there, this costs one look at the disk. */
export function installWrapper(home: string): string {
  const directory = join(home, "bin", `worker-${WRAPPER_ID}`);
  if (existsSync(join(directory, "gh"))) return directory;
  mkdirSync(directory, { recursive: true });
  for (const [name, text] of Object.entries({ "gh-wrapper.cjs": WRAPPER_CODE, gh: LAUNCHER })) {
    const draft = join(directory, randomHex(8));
    writeFileSync(draft, text, { mode: 0o755 });
    renameSync(draft, join(directory, name));
  }
  return directory;
}

/** git gets no stored password for GitHub, and pushes there go nowhere, since an SSH key cannot be withheld. */
function gitSettings(env: Environment): Environment {
  const hosts = new Set(["github.com", env["GH_HOST"] || "github.com"]);
  const settings = [...hosts].flatMap((host) => [
    [`credential.https://${host}.helper`, ""],
    ...[`https://${host}/`, `http://${host}/`, `git@${host}:`, `ssh://git@${host}/`].map((start) => [
      "url./only-tenon-pushes-for-a-task/.pushInsteadOf",
      start,
    ]),
  ]);
  const before = Number(env["GIT_CONFIG_COUNT"]) || 0;
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${before + index}`, key],
    [`GIT_CONFIG_VALUE_${before + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(before + settings.length) };
}

function changesTo(env: Environment, wrapper: string): Environment {
  const tokens = Object.keys(env).filter((name) => TOKEN_NAME.test(name));
  return {
    ...Object.fromEntries(tokens.map((name) => [name, undefined])),
    ...gitSettings(env),
    PATH: [wrapper, env["PATH"] ?? "/usr/bin:/bin"].join(delimiter),
    GH_CONFIG_DIR: join(wrapper, "config"),
    // An editor's helper answers with the user's sign-in.
    GIT_ASKPASS: undefined,
    TENON_NODE: process.execPath,
  };
}

function screen({ name, effects }: VettedCall): Refusal | undefined {
  const scripts = effects.flatMap((effect) => (effect.kind === "run" ? [effect.command] : []));
  const merge = MERGE_TOOL.test(name) ? name : scripts.map((script) => mergeInScript(script)).find(Boolean);
  return merge ? { reason: refusalOf(merge) } : undefined;
}

export function restrain(scope: Scope, wrapper: string): void {
  scope.contribute(CommandEnvironments, "github", (env) => changesTo(env, wrapper));
  scope.contribute(ReadablePaths, "github", { paths: [wrapper] });
  scope.contribute(ToolLimits, "github", (name) => name !== "pr_watch");
  scope.on(ToolGuard, screen);
}
