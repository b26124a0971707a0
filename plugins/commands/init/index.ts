import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { Agent } from "tenon/plugin-api/agent";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { SlashCommands } from "tenon/plugin-api/slash";
import { ToolGuard } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";

interface Outcome {
  readonly file: string;
  readonly action: "written" | "kept";
}

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "init", {
    run: (guidance, { scope }) => ({ prompt: promptFor(instructionsIn(scope.use(Workspace).root), guidance) }),
  });
  ctx.contribute(Commands, "init", { run: init });
});

const namesIn = (directory: string): string[] => (existsSync(directory) ? readdirSync(directory) : []);

const instructionsIn = (root: string): string =>
  join(root, namesIn(root).find((name) => /^agents\.md$/i.test(name)) ?? "AGENTS.md");

const promptFor = (file: string, guidance: string): string =>
  [
    `Study this project, then write ${file}: the notes that a coding agent reads before each task.`,
    "Cover how to build, test (one test too) and lint, how the code is laid out, and the conventions and traps that a newcomer would miss.",
    "State only what the project's files show, in under 60 lines. If the file exists, keep what still holds. Change no other file.",
    guidance,
  ]
    .join("\n")
    .trim();

async function init(scope: Scope): Promise<void> {
  const root = projectRoot(scope.use(Host).cwd);
  const file = instructionsIn(root);
  const isKept = existsSync(file) && !scope.use(Args).has("force");
  if (!isKept) await writeInstructions(file, scope);
  const files: Outcome[] = [{ file, action: isKept ? "kept" : "written" }, await starterSettings(root, scope)];
  const hint = isKept ? "--force has the model refresh AGENTS.md, keeping what still holds.\n" : "";
  printReport(scope, { files }, columns(files.map((each) => [each.action, each.file])) + hint);
}

/** Settings that exist are never replaced, since they may hold deny rules. */
async function starterSettings(root: string, scope: Scope): Promise<Outcome> {
  const existing = namesIn(join(root, ".tenon")).find((name) => /^settings\.(jsonc?|ya?ml)$/.test(name));
  if (existing) return { file: join(root, ".tenon", existing), action: "kept" };
  const file = await scope
    .use(Settings)
    .save("project", "permissions", (current) => current ?? { allow: [], ask: [], deny: [] });
  return { file, action: "written" };
}

async function writeInstructions(file: string, scope: Scope): Promise<void> {
  const [args, { signal, stderr }] = [scope.use(Args), scope.use(Terminal)];
  const settings = { tools: { select: ["read", "ls", "find", "grep", "write"] } };
  const session = await (await scope.load(Agent)).open({ settings });
  let isWritten = false;
  session.scope.on(ToolGuard, ({ effects }) =>
    effects.some((effect) => effect.kind === "write" && (effect.typed ?? effect.path) !== file)
      ? { reason: `Only ${file} may be written.` }
      : undefined,
  );
  session.subscribe((event) => (isWritten ||= event.type === "tool_execution_end" && !!event.result.details?.written));
  signal.addEventListener("abort", () => void session.abort());
  if (!args.has("quiet")) stderr.write("The model is reading the project.\n");
  const guidance = [...args.positionals, ...args.literals].join(" ");
  const { error } = await session.prompt(promptFor(file, guidance)).finally(() => session.close());
  signal.throwIfAborted();
  if (error) throw error;
  if (!isWritten)
    throw new TenonError(`The model did not write ${file}.`, { code: "init_failed", remedy: "`tenon -c` shows why." });
}
