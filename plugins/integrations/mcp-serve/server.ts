import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListToolsRequestSchema,
  McpError,
  type CallToolResult,
  type GetPromptResult,
  type ListPromptsResult,
  type ListToolsResult,
} from "@modelcontextprotocol/sdk/types.js";
import { Host, type Scope } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { ToolCall } from "tenon/plugin-api/messages";
import { Slash, type SlashEntry } from "tenon/plugin-api/slash";
import { Executor } from "tenon/plugin-api/tools";

/** Other slash commands act, where these only give text. */
async function textCommands(scope: Scope): Promise<SlashEntry[]> {
  return (await (await scope.load(Slash)).list(scope)).filter((entry) => entry.expand);
}

async function listPrompts(scope: Scope): Promise<ListPromptsResult> {
  const prompts = (await textCommands(scope)).map(({ name, description, args }) => ({
    name,
    description,
    arguments: [{ name: "arguments", description: args }],
  }));
  return { prompts };
}

async function getPrompt(name: string, args: string, scope: Scope): Promise<GetPromptResult> {
  const text = (await textCommands(scope)).find((entry) => entry.name === name)?.expand?.(args);
  if (text === undefined) throw new McpError(ErrorCode.InvalidParams, `There is no prompt "${name}".`);
  return { messages: [{ role: "user", content: { type: "text", text: redacted(scope, text) } }] };
}

async function listTools(scope: Scope): Promise<ListToolsResult> {
  const tools = (await scope.use(Executor).declarations(scope)).map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: { ...parameters, type: "object" as const },
  }));
  return { tools };
}

async function callTool(
  name: string,
  args: ToolCall["arguments"],
  scope: Scope,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const call: ToolCall = { type: "toolCall", id: `call_${randomHex(16)}`, name, arguments: args };
  const [result] = await scope.use(Executor).execute([call], { scope, signal });
  return { content: [...(result?.content ?? [])], isError: result?.isError };
}

/** `underWay` holds the requests that have no answer yet. */
export function createServer(scope: Scope, underWay = new Set<Promise<unknown>>()): Server {
  const server = new Server(
    { name: "tenon", version: scope.use(Host).version },
    { capabilities: { tools: {}, prompts: {} } },
  );
  function tracked<T>(work: Promise<T>): Promise<T> {
    underWay.add(work);
    return work.finally(() => underWay.delete(work));
  }
  server.setRequestHandler(ListPromptsRequestSchema, () => tracked(listPrompts(scope)));
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) =>
    tracked(getPrompt(params.name, params.arguments?.["arguments"] ?? "", scope)),
  );
  server.setRequestHandler(ListToolsRequestSchema, () => tracked(listTools(scope)));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
    tracked(callTool(params.name, params.arguments ?? {}, scope, signal)),
  );
  return server;
}
