import { isDeepStrictEqual } from "node:util";
import { codeOf, messageOf } from "tenon/plugin-api";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import type { View } from "tenon/plugin-api/views";
import type { Connection } from "../connection.ts";
import type { ListedTool } from "../listing.ts";
import { blockOf, outputOf, textBlock } from "./content.ts";
import type { Params } from "./contract.ts";

const CLAIMS = [
  ["readOnlyHint", "only reads"],
  ["destructiveHint", "may destroy data"],
  ["idempotentHint", "is safe to repeat"],
  ["openWorldHint", "reaches outside systems"],
] as const;

export function previewCall({ annotations }: ListedTool, input: Params, server: string): View {
  const claims = CLAIMS.filter(([hint]) => annotations?.[hint] === true).map(([, claim]) => claim);
  const code: View = { type: "code", language: "json", text: JSON.stringify(input, null, 2) };
  if (claims.length === 0) return code;
  const text = `The server ${server} says that this tool ${new Intl.ListFormat("en").format(claims)}.`;
  return { type: "group", children: [code, { type: "text", tone: "muted", text }] };
}

export async function callTool(
  tool: ListedTool,
  input: Params,
  connection: Connection,
  context: ToolContext,
): Promise<ToolOutput> {
  const renamed = new Map(Object.entries(tool.renamed ?? {}));
  const args = Object.fromEntries(Object.entries(input).map(([key, value]) => [renamed.get(key) ?? key, value]));
  await connection.reach(context.signal);
  const result = await connection
    .request("tools/call", { name: tool.name, arguments: args }, context)
    .catch((cause: unknown) => {
      if (codeOf(cause) !== "mcp_disconnected" && codeOf(cause) !== "mcp_timeout") throw cause;
      throw new Error(`${messageOf(cause)}\nThe call may have taken effect, and was not sent again.`, { cause });
    });
  const { structuredContent, isError } = result;
  const content: unknown[] = [result["content"] ?? []].flat();
  const blocks = await Promise.all(content.map((block) => blockOf(block, context.scope)));
  const repeats = (text: string): boolean =>
    [tryParseJson(text), { content: text }, { result: text }].some((form) =>
      isDeepStrictEqual(form, structuredContent),
    );
  const isShown =
    structuredContent === undefined ||
    structuredContent === null ||
    blocks.some((block) => block.type === "text" && repeats(block.text));
  if (!isShown) blocks.push(textBlock(JSON.stringify(structuredContent)));
  return { ...outputOf(blocks, { ...result, content }, context.scope), isError: isError === true };
}
