/** Whether a text is these pieces with anything between them. Each is taken where it first fits, so time is linear. */
export function fitsPieces([first = "", ...rest]: readonly string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let end = first.length;
  for (const piece of rest) {
    const at = text.indexOf(piece, end);
    if (at < 0) return false;
    end = at + piece.length;
  }
  return text.slice(end).endsWith(last);
}

/** People write an MCP tool as its server does, with hyphens, and `mcp__<server>` for all of a server's tools. */
export function usualSpelling(pattern: string): string {
  if (!pattern.startsWith("mcp__")) return pattern;
  const plain = pattern.replaceAll("-", "_");
  return /\*|__.*__/.test(plain) ? plain : `${plain}__*`;
}

/** Whether a tool's name fits any of the patterns, in which `*` stands for any text. */
export const among = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => pattern === name || fitsPieces(usualSpelling(pattern).split("*"), name));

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
