function matches(pattern: string, name: string): boolean {
  if (!pattern.includes("*")) return pattern === name;
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(name);
}

/** People write an MCP tool as its server does, with hyphens, and `mcp__<server>` for all of a server's tools. */
export function usualSpelling(pattern: string): string {
  if (!pattern.startsWith("mcp__")) return pattern;
  const plain = pattern.replaceAll("-", "_");
  return /\*|__.*__/.test(plain) ? plain : `${plain}__*`;
}

/** Whether a tool's name fits any of the patterns, in which `*` stands for any text. */
export const among = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => pattern === name || matches(usualSpelling(pattern), name));

/** What a list of tools turns on: those named in full, and a server's if the list has no other way to reach them. */
export function turnedOnBy(tools: readonly string[] = []): string[] {
  const canFind = among(tools, "codemode") || among(tools, "tool_search");
  return tools.filter((tool) => !usualSpelling(tool).includes("*") || (!canFind && tool.startsWith("mcp__")));
}

/** Whether a role's lists leave a tool within its reach. */
export const roleAllows = (
  {
    tools = ["*"],
    excludeTools = [],
  }: { readonly tools?: readonly string[]; readonly excludeTools?: readonly string[] },
  name: string,
): boolean => among(tools, name) && !among(excludeTools, name);
