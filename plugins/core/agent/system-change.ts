import type { SystemMessage, ToolDeclaration } from "tenon/plugin-api/messages";

export interface SystemState {
  readonly sections: ReadonlyMap<string, string>;
  readonly tools: readonly ToolDeclaration[];
}

/** The entry that takes the model from one prompt and tool set to another, if they differ. */
export function systemChange(before: SystemState, after: SystemState): SystemMessage | undefined {
  const removed = [...before.sections.keys()].filter((name) => !after.sections.has(name));
  const changed = [...after.sections].filter(([name, text]) => before.sections.get(name) !== text);
  const known = new Set(before.tools.map((tool) => JSON.stringify(tool)));
  const toolsAdded = after.tools.filter((tool) => !known.has(JSON.stringify(tool)));
  const toolsRemoved = before.tools
    .map(({ name }) => name)
    .filter((name) => !after.tools.some((tool) => tool.name === name));
  if (removed.length + changed.length + toolsAdded.length + toolsRemoved.length === 0) return undefined;

  // A note keeps the provider's cache. But it cannot declare tools, nor make the model forget a text.
  const [opening] = after.sections.keys();
  const inline =
    removed.length + toolsAdded.length + toolsRemoved.length === 0 && changed.every(([name]) => name !== opening);
  return {
    role: "system",
    content: "",
    sections: Object.fromEntries([...removed.map((name) => [name, null]), ...changed]),
    ...(toolsAdded.length > 0 && { toolsAdded }),
    ...(toolsRemoved.length > 0 && { toolsRemoved }),
    ...(inline && { inline }),
    timestamp: Date.now(),
  };
}
