import { existsSync, realpathSync } from "node:fs";
import { parse } from "node:path";
import { definePlugin, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { Args, Commands, Frontends } from "tenon/plugin-api/cli";
import { projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { SessionFiles, SessionLibrary, type StoredSession } from "tenon/plugin-api/session-library";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Workspace } from "tenon/plugin-api/workspace";
import { sessionFiles } from "./files.ts";

const isSessionFile = (typed: string): boolean => /[\\/]|\.jsonl$/i.test(typed);

export default definePlugin((ctx) => {
  const files = sessionFiles(ctx);
  ctx.provide(SessionFiles, files);

  ctx.contribute(Frontends, "export", {
    run: (scope) => exportNamed(scope, scope.use(Args).string("export"), scope.use(Args).positionals[0]),
  });

  ctx.contribute(Commands, "sessions export", {
    run: (scope) => exportNamed(scope, scope.use(Args).positionals[0], scope.use(Args).positionals[1]),
  });

  ctx.contribute(Commands, "sessions import", {
    async run(scope) {
      const { cwd } = scope.use(Host);
      const sessions = [];
      for (const file of scope.use(Args).positionals)
        sessions.push(await files.import(resolveTyped(file, cwd), { root: projectRoot(cwd), cwd }));
      printReport(scope, { sessions }, sessions.map(({ id }) => `${id}\n`).join(""));
    },
  });

  ctx.contribute(SlashCommands, "export", {
    async run(typed, { scope }) {
      const { log } = scope.use(Session);
      const { cwd, root } = scope.use(Workspace);
      const file = resolveTyped(typed || `tenon-${log.id}.html`, cwd);
      const { id, name, createdAt } = log;
      const info = { id, name, createdAt, updatedAt: Date.now(), project: root, cwd, preview: "" };
      await files.export({ info, entries: log.tree(), headId: log.entries.at(-1)?.id ?? null }, file);
      return { view: `Saved ${file}` };
    },
  });

  ctx.contribute(SlashCommands, "import", {
    async run(typed, { scope }) {
      if (!typed) throw new UsageError("Name a file: /import <file>", { code: "missing_argument" });
      const workspace = scope.use(Workspace);
      const { id } = await files.import(resolveTyped(typed, workspace.cwd), workspace);
      await scope.use(Chat).open({ target: { kind: "existing", id } });
    },
  });
});

async function exportNamed(scope: Scope, input: string | undefined, output: string | undefined): Promise<void> {
  const { cwd } = scope.use(Host);
  const source = input && isSessionFile(input) ? resolveTyped(input, cwd) : undefined;
  const session = source ? await scope.use(SessionFiles).read(source) : await stored(scope, input);
  const file = resolveTyped(output ?? `tenon-${source ? parse(source).name : session.info.id}.html`, cwd);
  if (source && existsSync(file) && realpathSync(file) === realpathSync(source))
    throw new UsageError(`The export would replace its own input, ${source}.`, { code: "same_file" });
  await scope.use(SessionFiles).export(session, file);
  printReport(scope, { file }, `${file}\n`);
}

async function stored(scope: Scope, id: string | undefined): Promise<StoredSession> {
  const library = scope.use(SessionLibrary);
  const project = library.projectOf(projectRoot(scope.use(Host).cwd));
  const [info] = id ? [await library.find(id, project)] : await library.list({ project, limit: 1 });
  if (!info) throw new UsageError("This project has no session yet.", { code: "session_not_found" });
  return library.read(info);
}
