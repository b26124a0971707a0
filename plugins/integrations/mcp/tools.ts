// A server's tools, and the three that reach resources, as the executor takes them.
import type { JsonSchema } from "tenon/plugin-api";
import { fileURLToPath } from "node:url";
import type { McpServer } from "tenon/plugin-api/mcp";
import { defineTool, type Exposure, type Tool } from "tenon/plugin-api/tools";
import type { Params } from "./client/contract.ts";
import type { Connection } from "./connection.ts";
import { namespaceOf } from "./entry.ts";
import type { ListedTool } from "./listing.ts";

export const FAMILY = "mcp__";

const STRING = { type: "string" } as const;

const resultSchema = (structuredContent: JsonSchema | undefined): JsonSchema => ({
  type: "object",
  properties: {
    content: {
      type: "array",
      items: { type: "object", properties: { type: STRING, text: STRING }, required: ["type"] },
    },
    structuredContent: structuredContent ?? {},
    isError: { type: "boolean" },
  },
  required: ["content"],
  // A reference starts at the root.
  ...(structuredContent && { $defs: structuredContent["$defs"], definitions: structuredContent["definitions"] }),
});

export function serverTool(
  tool: ListedTool,
  exposure: Exposure,
  connection: Connection,
  entry: McpServer,
): Tool<Params> {
  const isHarmless = entry.trustReadOnly && tool.annotations?.["readOnlyHint"] === true;
  return {
    description: tool.description,
    input: tool.input,
    output: resultSchema(tool.output),
    exposure,
    family: FAMILY,
    namespace: namespaceOf(connection.target.name),
    ...(isHarmless && { effects: () => [] }),
    preview: async (input) => (await import("./client.bundle.ts")).previewCall(tool, input, connection.target.name),
    run: async (input, context) => (await import("./client.bundle.ts")).callTool(tool, input, connection, context),
  };
}

export function resourceTools(exposure: Exposure, connections: () => readonly Connection[]): Record<string, Tool> {
  const shared = { exposure, family: FAMILY, output: { type: "object" } };
  const lister = (kind: "resources" | "resourceTemplates", description: string): Tool =>
    defineTool({
      ...shared,
      description: `${description} With a server, one page, which nextCursor continues; without, those of all servers.`,
      input: { type: "object", properties: { server: STRING, cursor: STRING } },
      effects: () => [],
      run: async (input, context) =>
        (await import("./client.bundle.ts")).listResources(kind, input, connections(), context),
    });
  return {
    list_mcp_resources: lister("resources", "List the resources of MCP servers."),
    list_mcp_resource_templates: lister("resourceTemplates", "List the URI templates of MCP servers' resources."),
    read_mcp_resource: defineTool({
      ...shared,
      description: "Read a resource of an MCP server.",
      input: { type: "object", properties: { server: STRING, uri: STRING }, required: ["server", "uri"] },
      // A server must not be a way around the rules on files.
      effects: ({ uri }) => (URL.parse(uri)?.protocol === "file:" ? [{ kind: "read", path: fileURLToPath(uri) }] : []),
      run: async (input, context) => (await import("./client.bundle.ts")).readResource(input, connections(), context),
    }),
  };
}
