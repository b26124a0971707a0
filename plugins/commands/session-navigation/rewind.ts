import { relative } from "node:path";
import { explain, TenonError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Checkpoints, type FileChange, type Restoration } from "tenon/plugin-api/checkpoints";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { SlashCommand, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import { headOf, pickPrompt, type EarlierPrompt } from "./prompts.ts";

const [BOTH, TALK, FILES, CANCEL] = ["Conversation and files", "Conversation only", "Files only", "Cancel"];

/** What a rewind took back. */
interface WayBack {
  head?: string | null;
  /** The checkpoints in the order in which they were undone. */
  readonly undone: number[];
}

/** The checkpoints of a prompt and of those after it on any branch, the latest first. */
async function checkpointsSince(session: Session, { entry }: EarlierPrompt): Promise<number[]> {
  if (!session.scope.has(Checkpoints)) return [];
  const all = await (await session.scope.load(Checkpoints)).list(session);
  return all
    .filter(({ status, createdAt }) => status !== "undone" && createdAt >= entry.timestamp)
    .map(({ id }) => id)
    .toReversed();
}

/** A file ends as its oldest checkpoint says. Only its latest can tell the user's edits from later prompts'. */
function combined(latestFirst: readonly Restoration[]): FileChange[] {
  const files = new Map<string, FileChange>();
  for (const file of latestFirst.flatMap((restoration) => restoration.files))
    files.set(file.path, { ...file, conflict: (files.get(file.path) ?? file).conflict });
  return [...files.values()];
}

function skippedRows(session: Session, restorations: readonly Restoration[]): string[][] {
  const { cwd } = session.scope.use(Workspace);
  return restorations.flatMap(({ skipped }) =>
    skipped.map(({ path, reason }) => ["skip", relative(cwd, path), reason]),
  );
}

async function preview(session: Session, ids: readonly number[]): Promise<View> {
  const [checkpoints, { cwd }] = [await session.scope.load(Checkpoints), session.scope.use(Workspace)];
  const previews: Restoration[] = [];
  for (const id of ids) previews.push(await checkpoints.preview(session, { id }));
  const files = combined(previews);
  const rows = files.map(({ action, path, conflict }) => [action, relative(cwd, path), conflict ? "edited since" : ""]);
  const diff = files.map((file) => file.diff ?? "").join("");
  return {
    type: "group",
    children: [
      { type: "table", rows: [...rows, ...skippedRows(session, previews)] },
      { type: "diff", text: diff },
    ],
  };
}

async function undoFiles(session: Session, ids: readonly number[], { undone }: WayBack): Promise<Restoration[]> {
  const restorations: Restoration[] = [];
  try {
    for (const id of ids) {
      restorations.push(await (await session.scope.load(Checkpoints)).restore(session, { id }));
      undone.push(id);
    }
    return restorations;
  } catch (cause) {
    if (undone.length === 0) throw cause;
    const progress = `The rewind stopped after the files of ${undone.length} of ${ids.length} prompts.`;
    const remedy = "The conversation is as it was. /rewind redo brings those files back.";
    throw new TenonError(`${progress} At the next: ${explain(cause)}`, { code: "rewind_stopped", remedy, cause });
  }
}

async function rewind(session: Session, ways: WayBack[], signal: AbortSignal): Promise<SlashResult | void> {
  const ui = session.scope.use(Ui);
  const prompt = await pickPrompt(session, "Go back to before which prompt?", signal);
  if (!prompt) return undefined;
  const ids = await checkpointsSince(session, prompt);
  const title = `Take back what, from "${oneLine(prompt.text, 50)}" on?`;
  const answer = await ui.select(
    ids.length > 0
      ? { title, view: await preview(session, ids), options: [BOTH, TALK, FILES, CANCEL], signal }
      : { title, detail: "No file changes are recorded since then.", options: [TALK, CANCEL], signal },
  );
  if (answer === undefined || answer === CANCEL) return undefined;

  const way: WayBack = { undone: [] };
  ways.push(way);
  // Files first: if they are refused, the conversation still fits them.
  const restorations = await undoFiles(session, answer === TALK ? [] : ids, way);
  if (answer !== FILES) {
    way.head = headOf(session);
    session.moveTo(prompt.entry.parentId);
    ui.setDraft(prompt.text);
  }
  const done = `Taken back: ${answer.toLowerCase()}. /rewind redo reverses this.`;
  return { view: { type: "group", children: [done, { type: "table", rows: skippedRows(session, restorations) }] } };
}

async function redo(session: Session, ways: WayBack[]): Promise<SlashResult> {
  const way = ways.findLast(({ head, undone }) => head !== undefined || undone.length > 0);
  if (!way) return { view: "There is no rewind to reverse. /tree reaches every earlier branch." };
  // The head first, so that the notice of the files lands on its branch.
  if (way.head !== undefined) session.moveTo(way.head);
  delete way.head;
  for (const id of way.undone.toReversed()) {
    await (await session.scope.load(Checkpoints)).redo(session, { id });
    way.undone.pop();
  }
  return { view: "The rewind is reversed." };
}

export function rewindCommand(): SlashCommand {
  const waysBack = new WeakMap<Session, WayBack[]>();
  return {
    complete: () => ["redo"],
    run(typed, { scope, signal }) {
      const session = scope.use(Session);
      const ways = waysBack.get(session) ?? [];
      waysBack.set(session, ways);
      if (typed === "redo") return redo(session, ways);
      return typed ? { view: "Use /rewind, or /rewind redo." } : rewind(session, ways, signal);
    },
  };
}
