// A session in the shapes that RPC clients and pi's extensions read.
import type { Session } from "../agent.ts";
import type { RpcEntry, RpcSlashCommand, RpcStats, RpcTreeNode } from "../rpc.ts";
import type { Entry } from "../sessions.ts";
import type { SlashEntry } from "../slash.ts";

export const entryRecord = (entry: Entry): RpcEntry => ({
  ...entry,
  timestamp: new Date(entry.timestamp).toISOString(),
});

export const labelsIn = (tree: readonly Entry[]): Map<string, string | undefined> =>
  new Map(tree.filter((entry) => entry.type === "label").map(({ targetId, label }) => [targetId, label]));

export function treeRecord(tree: readonly Entry[]): RpcTreeNode[] {
  const labels = labelsIn(tree);
  const roots: RpcTreeNode[] = [];
  const childrenOf = new Map<string | null, RpcTreeNode[]>();
  for (const entry of tree) {
    const node = { entry: entryRecord(entry), children: [], label: labels.get(entry.id) };
    childrenOf.set(entry.id, node.children);
    (childrenOf.get(entry.parentId) ?? roots).push(node);
  }
  return roots;
}

export function contextUsage({ contextTokens: tokens, model: { contextWindow } }: Session): RpcStats["contextUsage"] {
  return { tokens, contextWindow, percent: (100 * tokens) / contextWindow };
}

export function commandRecord({ name, description, source }: SlashEntry): RpcSlashCommand {
  const kind = source === "skill" ? "skill" : source === "template" ? "prompt" : "extension";
  return { name, description, source: kind, sourceInfo: { source } };
}
