// `tools.*`, and the functions that find tools.
import pLimit from "p-limit";
import type { Scope } from "tenon/plugin-api";
import { isRecord } from "tenon/plugin-api/kit/records";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { textOf } from "tenon/plugin-api/kit/text";
import { DEFAULT_HITS, rankTools, readyNamespaces } from "tenon/plugin-api/kit/tool-ranking";
import { Executor, type ToolInfo } from "tenon/plugin-api/tools";
import { declarationOf, identifier, isCallable } from "../declarations.ts";
import type { Start } from "../sandbox/protocol.ts";
import { checked, type Methods, type Script } from "./method.ts";

const MAX_RUNNING = 16;
const LISTS_TOOLS = /\bALL_TOOLS\b|\(tools\)|\bin tools\b/;

const SEARCH = {
  type: "object",
  properties: {
    query: { type: "string", minLength: 1, maxLength: 2000 },
    limit: { type: "integer", minimum: 1 },
    namespace: { type: "string" },
  },
  required: ["query"],
} as const;

const callableIn = async (scope: Scope): Promise<ToolInfo[]> =>
  (await scope.use(Executor).reachable(scope)).filter(isCallable);

const summary = ({ name, description }: ToolInfo): { name: string; description: string } => ({
  name: identifier(name),
  description,
});

/** `mcp__a-b` is also `mcp__a_b`, `a-b` and `a_b`. */
const isCalled =
  (typed: string) =>
  (namespace: string): boolean =>
    `__${identifier(namespace)}`.endsWith(`__${identifier(typed)}`);

/** The tools that a script starts with. Only one that lists them waits for every server, and gets descriptions. */
export async function toolsFor(code: string, scope: Scope): Promise<Start["tools"]> {
  if (!LISTS_TOOLS.test(code)) return [];
  await readyNamespaces(scope);
  return (await callableIn(scope)).map(summary);
}

/** Waits for the tool's source if need be. Without a tool, `why` says what to do. */
async function find(scope: Scope, typed: string): Promise<{ readonly tool?: ToolInfo; readonly why?: string }> {
  const name = identifier(typed);
  const known = (await scope.use(Executor).reachable(scope)).find((tool) => tool.name === typed);
  if (known) return isCallable(known) ? { tool: known } : { why: "Only the model can call it." };
  const [source] = (
    await readyNamespaces(scope, (namespace) => name.startsWith(`${identifier(namespace)}__`))
  ).values();
  const tools = await callableIn(scope);
  const names = tools.map((tool) => identifier(tool.name));
  const tool = tools[names.indexOf(name)];
  return tool ? { tool } : { why: source?.problem ?? suggest(name, names, "Look for one with searchTools().") };
}

export function toolMethods({ scope, signal, callId, showProgress }: Script): Methods {
  // One object, so that the executor orders all of the script's calls as one list.
  const options = { scope, signal, parentCallId: callId };
  const inTurn = pLimit(MAX_RUNNING);
  let count = 0;

  async function callTool(typed: string, input: unknown): Promise<unknown> {
    signal.throwIfAborted();
    const { tool, why } = await find(scope, typed);
    if (!tool) throw new Error(`Scripts have no tool "${typed}". ${why}`);
    if (!isRecord(input)) throw new Error(`tools.${typed} takes one object of arguments.`);
    const call = { type: "toolCall", id: `${callId}.${++count}`, name: tool.name, arguments: input } as const;
    showProgress(`call ${count}: ${tool.name}`);
    const [result] = await scope.use(Executor).execute([call], options);
    if (result?.value !== undefined) return result.value;
    const text = textOf(result?.content ?? []);
    if (result?.isError) throw new Error(text);
    return text;
  }

  return {
    tool: (name, input) => inTurn(callTool, String(name), input),
    async searchTools(typed, given) {
      const {
        query,
        limit = DEFAULT_HITS,
        namespace,
      } = await checked(scope, SEARCH, { ...(isRecord(given) && given), query: typed }, "searchTools");
      const namespaces = await readyNamespaces(scope, namespace === undefined ? undefined : isCalled(namespace));
      const tools = (await callableIn(scope)).filter(
        (tool) => namespace === undefined || namespaces.has(tool.namespace ?? ""),
      );
      return rankTools(query, tools, namespaces).slice(0, limit).map(summary);
    },
    async describeTool(name) {
      const { tool } = await find(scope, String(name));
      return tool && declarationOf(tool);
    },
    async describeNamespace(typed) {
      const [found] = await readyNamespaces(scope, isCalled(String(typed)));
      if (!found) return undefined;
      const [name, state] = found;
      return {
        name,
        ...state,
        tools: (await callableIn(scope)).filter(({ namespace }) => namespace === name).map(summary),
      };
    },
  };
}
