// A session's tree as the rows of a list.
import { partName, partsOf } from "tenon/plugin-api/kit/entry-parts";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Choice } from "tenon/plugin-api/ui";
import { promptIn } from "./prompts.ts";

export const FILTERS = ["conversation", "prompts", "labelled", "everything"] as const;

export interface Showing {
  readonly filter: (typeof FILTERS)[number];
  /** The entries whose descendants are hidden. */
  readonly folded: ReadonlySet<string>;
}

export function labelsIn(tree: readonly Entry[]): Map<string, string | undefined> {
  return new Map(tree.flatMap((entry) => (entry.type === "label" ? [[entry.targetId, entry.label]] : [])));
}

function describe(entry: Entry): string | undefined {
  if (entry.type === "compaction" || entry.type === "branch_summary") return `summary: ${oneLine(entry.summary, 160)}`;
  const [part] = partsOf(entry);
  return part && `${partName(part)}: ${oneLine(part.text, 160)}`;
}

function passes(entry: Entry, filter: Showing["filter"]): boolean {
  if (filter === "labelled") return false;
  if (filter === "prompts") return promptIn(entry) !== undefined;
  return describe(entry) !== undefined && (filter === "everything" || partsOf(entry)[0]?.tool === undefined);
}

/** Rows are indented only where the tree branches. `current` is the row nearest to the head. */
export function outline(
  tree: readonly Entry[],
  headId: string | null,
  { filter, folded }: Showing,
): { choices: Choice[]; current: string | undefined } {
  const labels = labelsIn(tree);
  const nearestShown = new Map<string | null, string | null>();
  const children = new Map<string | null, Entry[]>([[null, []]]);
  for (const entry of tree) {
    const parent = nearestShown.get(entry.parentId) ?? null;
    const isShown = !folded.has(parent ?? "") && (Boolean(labels.get(entry.id)) || passes(entry, filter));
    nearestShown.set(entry.id, isShown ? entry.id : parent);
    if (!isShown) continue;
    children.get(parent)?.push(entry);
    children.set(entry.id, []);
  }

  const [current, present] = [nearestShown.get(headId) ?? undefined, new Set(pathTo(tree, headId))];
  const below = (id: string | null, depth: number): { entry: Entry; depth: number; starts: boolean }[] => {
    const entries = children.get(id) ?? [];
    const starts = entries.length > 1;
    return entries.map((entry) => ({ entry, depth: starts ? depth + 1 : depth, starts })).toReversed();
  };
  const choices: Choice[] = [];
  const stack = below(null, 0);
  for (let row = stack.pop(); row; row = stack.pop()) {
    const { entry, depth, starts } = row;
    const label = labels.get(entry.id);
    const marks = `${starts ? "\u21b3 " : ""}${folded.has(entry.id) ? "(+) " : ""}${label ? `[${label}] ` : ""}`;
    const detail = entry.id === current ? "you are here" : present.has(entry) ? undefined : "other branch";
    choices.push({ value: entry.id, label: marks + (describe(entry) ?? entry.type), detail, depth });
    stack.push(...below(entry.id, depth));
  }
  return { choices, current };
}

const isToolWork = (entry: Entry): boolean =>
  entry.type === "tool_start" || (entry.type === "message" && entry.message.role === "toolResult");

/**
 * Where the head goes for a chosen entry: before a prompt, so that it can be edited, and after the
 * results of a turn's calls, which would otherwise seem never to have run.
 */
export function landing(tree: readonly Entry[], chosen: Entry): string | null {
  if (promptIn(chosen) !== undefined) return chosen.parentId;
  let [landed, reached] = [chosen.id, chosen.id];
  for (const entry of tree.slice(tree.indexOf(chosen) + 1)) {
    if (entry.parentId !== reached) continue;
    if (isToolWork(entry)) landed = entry.id;
    else if (entry.type === "message") break;
    reached = entry.id;
  }
  return landed;
}
