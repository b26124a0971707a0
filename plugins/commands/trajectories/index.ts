import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { definePlugin, Host, TenonError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { SessionFiles, SessionLibrary, type StoredSession } from "tenon/plugin-api/session-library";
import { dpo, sft } from "./examples.ts";

const NEEDS = {
  sft: "A session must end in an answer, with no error, interruption or refused call.",
  dpo: "A pair comes from rewinding and sending the same prompt again, when both runs finish.",
};

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "trajectories export", { run: exportAll });
});

async function exportAll(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const format = args.string("format") === "dpo" ? "dpo" : "sft";
  const lines: Buffer[] = [];
  for await (const session of sessionsOf(scope))
    for (const example of { sft, dpo }[format](session)) lines.push(Buffer.from(`${JSON.stringify(example, scrub)}\n`));
  if (lines.length === 0)
    throw new TenonError(`No session gives a ${format} example.`, { code: "no_trajectories", remedy: NEEDS[format] });
  const out = args.string("out");
  if (out === undefined) scope.use(Terminal).stdout.write(Buffer.concat(lines));
  else replaceFile(resolveTyped(out, scope.use(Host).cwd), Buffer.concat(lines), 0o600);
}

/** A call's arguments are JSON in a string, so their strings are cleaned one by one. */
function scrub(key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (key === "arguments") return JSON.stringify(JSON.parse(value), (_, inner: unknown) => scrub("", inner));
  return withoutSecrets(value).replaceAll(`${homedir()}/`, "~/");
}

async function* sessionsOf(scope: Scope): AsyncGenerator<StoredSession> {
  const [args, { cwd }, library] = [scope.use(Args), scope.use(Host), scope.use(SessionLibrary)];
  const typed = args.string("dir");
  if (typed !== undefined) {
    for (const file of filesAt(resolveTyped(typed, cwd))) yield scope.use(SessionFiles).read(file);
    return;
  }
  const project = args.has("all") ? undefined : library.projectOf(projectRoot(cwd));
  for (const info of (await library.list({ project })).toReversed()) yield library.read(info);
}

function filesAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) => /\.jsonl$/i.test(name));
  return names.toSorted().map((name) => join(path, name));
}
