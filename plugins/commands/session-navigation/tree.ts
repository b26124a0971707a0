import { Session } from "tenon/plugin-api/agent";
import { Compactor } from "tenon/plugin-api/compaction";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Entry } from "tenon/plugin-api/sessions";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { FILTERS, labelsIn, landing, outline, type Showing } from "./outline.ts";
import { headOf, promptIn } from "./prompts.ts";

const ACTIONS = [
  { id: "label", key: "shift+l", label: "label" },
  { id: "filter", key: "ctrl+o", label: "filter" },
  { id: "fold", key: "ctrl+left", label: "fold" },
  { id: "unfold", key: "ctrl+right", label: "unfold" },
];

const [PLAIN, SUMMARY, GUIDED] = ["Go without a summary", "Take a summary along", "Take a summary, with instructions"];

async function relabel(session: Session, tree: readonly Entry[], targetId: string, signal: AbortSignal): Promise<void> {
  const request = { title: "Label (empty removes it):", initial: labelsIn(tree).get(targetId), signal };
  const typed = await session.scope.use(Ui).input(request);
  if (typed === undefined) return;
  const label = oneLine(typed, 80);
  session.append({ type: "label", targetId, ...(label && { label }) });
}

/** Resolves to whether the head moved. */
async function move(
  session: Session,
  tree: readonly Entry[],
  target: string | null,
  signal: AbortSignal,
): Promise<boolean> {
  const { scope } = session;
  const ui = scope.use(Ui);
  const kept = new Set(pathTo(tree, target));
  const leavesWork = pathTo(tree, headOf(session)).some((entry) => entry.type === "message" && !kept.has(entry));
  const question = {
    title: "This leaves a branch, which stays in the tree.",
    options: [PLAIN, SUMMARY, GUIDED],
    signal,
  };
  const answer = leavesWork && scope.has(Compactor) ? await ui.select(question) : PLAIN;
  const instructions = answer === GUIDED ? await ui.input({ title: "What should it dwell on?", signal }) : "";
  if (answer === undefined || instructions === undefined) return false;
  if (answer === PLAIN) session.moveTo(target);
  else await (await scope.load(Compactor)).leaveBranch(session, target, { instructions: instructions || undefined });
  return true;
}

/** Skips a filter that would leave no row to press a key on. */
function nextFilter(tree: readonly Entry[], { filter, folded }: Showing): Showing["filter"] {
  const later = [...FILTERS, ...FILTERS].slice(FILTERS.indexOf(filter) + 1);
  return later.find((next) => outline(tree, null, { filter: next, folded }).choices.length > 0) ?? filter;
}

async function pickEntry(session: Session, signal: AbortSignal): Promise<{ entry: Entry; tree: Entry[] } | undefined> {
  const folded = new Set<string>();
  let filter: Showing["filter"] = "conversation";
  let selected: string | undefined;
  for (let tree = session.log.tree(); ;) {
    const { choices, current } = outline(tree, headOf(session), { filter, folded });
    const picked = await session.scope.use(Ui).pick({
      title: `Continue from where? (${filter})`,
      choices,
      current: choices.some(({ value }) => value === selected) ? selected : current,
      actions: ACTIONS,
      signal,
    });
    const entry = tree.find(({ id }) => id === picked?.value);
    if (!entry || !picked?.action) return entry && { entry, tree };
    selected = entry.id;
    if (picked.action === "filter") filter = nextFilter(tree, { filter, folded });
    if (picked.action === "fold") folded.add(entry.id);
    if (picked.action === "unfold") folded.delete(entry.id);
    if (picked.action !== "label") continue;
    await relabel(session, tree, entry.id, signal);
    tree = session.log.tree();
    if (filter === "labelled" && ![...labelsIn(tree).values()].some(Boolean)) filter = "conversation";
  }
}

export async function tree(_typed: string, { scope, signal }: SlashContext): Promise<SlashResult | void> {
  const session = scope.use(Session);
  const hasPrompt = (entries: readonly Entry[]): boolean => entries.some((entry) => promptIn(entry) !== undefined);
  if (!hasPrompt(session.log.entries) && !hasPrompt(session.log.tree()))
    return { view: "This session has no prompt yet." };
  const picked = await pickEntry(session, signal);
  if (!picked) return undefined;
  const [target, draft] = [landing(picked.tree, picked.entry), promptIn(picked.entry)];
  if (target === headOf(session) && draft === undefined) return { view: "You are there already." };
  if (!(await move(session, picked.tree, target, signal))) return undefined;
  if (draft !== undefined) scope.use(Ui).setDraft(draft);
  return { view: "The conversation goes on from there. The files are as they were: /rewind takes those back." };
}
