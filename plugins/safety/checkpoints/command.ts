import { once } from "node:events";
import { relative } from "node:path";
import { createInterface } from "node:readline";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import type { CheckpointOwner, Checkpoints, RecoveredRef, Restoration } from "tenon/plugin-api/checkpoints";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { lineUi } from "tenon/plugin-api/kit/line-ui";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { Sessions, type SessionLog } from "tenon/plugin-api/sessions";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Recorder } from "./recorder.ts";

export async function undoCommand(outer: Scope, checkpoints: Checkpoints, recorder: Recorder): Promise<number> {
  const [args, terminal] = [outer.use(Args), outer.use(Terminal)];
  const scope = outer.child();
  const cwd = workingDirectory(scope.use(Host).cwd);
  const root = projectRoot(cwd);
  scope.provide(Workspace, { cwd, root, roots: [root] });
  if (terminal.kindOf("stdin") === "terminal") scope.provide(Ui, terminalUi(terminal));

  const store = recorder.storeOf(scope);
  if (!(await store.locked(() => store.db.prepare("SELECT 1 FROM checkpoints").get()))) {
    throw new TenonError(`There is nothing to undo: ${root} has no checkpoints.`, { code: "no_checkpoint" });
  }
  const [id] = args.positionals;
  // Holding the session keeps any other tenon from running it meanwhile.
  const log = await (await scope.load(Sessions)).open(id ? { kind: "existing", id } : { kind: "latest" }, scope);
  scope.onDispose(() => log.close());
  const session: CheckpointOwner = { scope, log, append: (body) => log.append(body) };

  if (args.has("git")) {
    const refs = await checkpoints.recoverGit(session);
    printReport(scope, { session: log.id, refs }, describeRefs(refs, cwd));
    return refs.some(({ needsFetch }) => needsFetch) ? 1 : 0;
  }
  const [redo, isPreview] = [args.has("redo"), args.has("preview")];
  const result = isPreview
    ? await checkpoints.preview(session, { redo })
    : await checkpoints[redo ? "redo" : "restore"](session, { force: args.has("force") });
  const verb = isPreview ? `Would ${redo ? "redo" : "undo"}` : redo ? "Redid" : "Undid";
  printReport(scope, { session: log.id, ...result }, `${verb} ${promptOf(log, result)}:\n${describe(result, cwd)}`);
  return !isPreview && result.skipped.length > 0 ? 1 : 0;
}

function promptOf({ entries }: SessionLog, { checkpoint }: Restoration): string {
  const entry = entries.find(({ id }) => id === checkpoint.entryId);
  return entry?.type === "message" && entry.message.role === "user"
    ? `"${oneLine(textOf(entry.message.content), 60)}"`
    : "a prompt";
}

function describe({ checkpoint, files, skipped }: Restoration, cwd: string): string {
  const conflict = checkpoint.status === "unfinished" ? "may be yours: the run was cut short" : "edited since";
  const rows = [
    ...files.map((file) => [
      file.action,
      relative(cwd, file.path) + (file.isDirectory ? "/" : ""),
      file.conflict ? conflict : "",
    ]),
    ...skipped.map(({ path, reason }) => ["skip", relative(cwd, path) || ".", reason]),
  ];
  const diffs = files.map(({ diff }) => (diff ? `\n${diff}` : "")).join("");
  return rows.length > 0 ? columns(rows, "  ") + diffs : "  No file needs to change.\n";
}

function describeRefs(refs: readonly RecoveredRef[], cwd: string): string {
  if (refs.length === 0) return "Every ref that was kept for this session is still where it was.\n";
  const rows = refs.map(({ repository, ref, id, needsFetch }) => [
    id.slice(0, 12),
    ref,
    relative(cwd, repository),
    needsFetch ? "not restored: run git fetch --refetch --all, then run this again" : "",
  ]);
  return `${columns(rows)}To use one: git branch <name> <ref>, or git stash apply <ref>.\n`;
}

/** Asks whether to take the question's last option. */
function terminalUi({ stdin, stderr, signal }: Terminal): Ui {
  return lineUi({
    write: (text) => void stderr.write(text),
    async read(prompt) {
      const lines = createInterface({ input: stdin, terminal: false });
      stderr.write(prompt);
      const [answer] = await Promise.race([once(lines, "line", { signal }), once(lines, "close")]).finally(() =>
        lines.close(),
      );
      return answer;
    },
  });
}
