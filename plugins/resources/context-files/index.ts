import { definePlugin, defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import { PromptSections } from "tenon/plugin-api/prompt";
import { ToolResult } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { foreignFilesIn, InstructionReader, ownFileIn, type InstructionFile } from "./discover.ts";

const Enabled = defineSetting<boolean>("contextFiles");

const NOTICE = "instructions";

/** What the model has been given in this run, and where we have looked. */
interface Known {
  readonly reader: InstructionReader;
  readonly directories: Set<string>;
  /** The files in notices. The log does not have those that an aborted run left undelivered. */
  readonly announced: string[];
}

const render = (files: readonly InstructionFile[]): string =>
  files.map(({ path, text }) => `<instructions file=${JSON.stringify(path)}>\n${text}\n</instructions>`).join("\n");

export default definePlugin((ctx) => {
  const host = ctx.use(Host);
  const bySession = new WeakMap<Session, Known>();

  ctx.contribute(PromptSections, "instructions", {
    text(scope) {
      if (!scope.use(Settings).get(Enabled)) return undefined;
      const seen = new Set<string>();
      const reader = new InstructionReader(host, seen);
      const files = startingFiles(reader, scope);
      const session = scope.use(Session);
      const announced = bySession.get(session)?.announced ?? announcedEarlier(session);
      for (const path of announced) seen.add(path);
      bySession.set(session, { reader, announced, directories: new Set(ancestors(scope.use(Workspace).cwd)) });
      return files.length > 0
        ? `Follow these instructions. Where they differ, the later file wins.\n${render(files)}`
        : undefined;
    },
  });

  ctx.on(ToolResult, ({ call, output }, scope) => {
    const session = scope.use(Session);
    const known = bySession.get(session);
    if (!known || output.details?.refused) return;
    const { root } = scope.use(Workspace);
    const paths = call.effects.flatMap((effect) => ("path" in effect ? [effect.path] : []));
    const files = paths.flatMap((path) => filesAbove(path, root, known));
    if (files.length === 0) return;
    const content = `These instructions apply to work in their file's directory.\n${render(files)}`;
    const joined = files.map(({ path }) => path);
    known.announced.push(...joined);
    session.tell({ customType: NOTICE, content, details: { paths: joined, lasting: true } });
  });
});

/** The user's own file, then one from each directory from the top of the disk down to the working one. */
function startingFiles(reader: InstructionReader, scope: Scope): InstructionFile[] {
  const { cwd, root } = scope.use(Workspace);
  const personal = ownFileIn(scope.use(Host).home);
  const found = ancestors(cwd)
    .toReversed()
    .flatMap((directory) => {
      const file = ownFileIn(directory);
      return file ? [{ file, within: isInside(root, directory) ? root : directory }] : [];
    });
  const foreign = found.some(({ within }) => within === root) ? [] : foreignFilesIn(root);
  return [
    ...(personal ? reader.read(personal) : []),
    ...found.flatMap(({ file, within }) => reader.read(file, within)),
    ...foreign.flatMap((file) => reader.read(file, root)),
  ];
}

/** A dependency's instructions are for its own developers. */
function filesAbove(path: string, root: string, { reader, directories }: Known): InstructionFile[] {
  const fresh = ancestors(path).filter(
    (directory) =>
      isInside(root, directory) &&
      !directories.has(directory) &&
      !directory.slice(root.length).includes("/node_modules"),
  );
  return fresh.toReversed().flatMap((directory) => {
    directories.add(directory);
    const file = ownFileIn(directory);
    return file ? reader.read(file, root) : [];
  });
}

function announcedEarlier({ log }: Session): string[] {
  return log.entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "custom" && entry.message.customType === NOTICE
      ? (entry.message.details?.["paths"] as string[])
      : [],
  );
}
