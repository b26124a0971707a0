function matches(pattern: string, name: string): boolean {
  if (!pattern.includes("*")) return pattern === name;
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(name);
}

/** Whether a tool's name fits any of the patterns, in which `*` stands for any text. */
export const among = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => matches(pattern, name));

/** Whether a role's lists leave a tool within its reach. */
export const roleAllows = (
  {
    tools = ["*"],
    excludeTools = [],
  }: { readonly tools?: readonly string[]; readonly excludeTools?: readonly string[] },
  name: string,
): boolean => among(tools, name) && !among(excludeTools, name);
