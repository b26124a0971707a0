import { messageOf } from "tenon/plugin-api";
import { isRecord } from "tenon/plugin-api/kit/records";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import type { Connection } from "../connection.ts";
import { blockOf, outputOf, textBlock } from "./content.ts";
import type { Params } from "./contract.ts";
import { allPages } from "./lists.ts";

const METHODS = { resources: "resources/list", resourceTemplates: "resources/templates/list" };

function named(server: string, connections: readonly Connection[]): Connection {
  const plain = (name: string): string => name.replace(/^mcp__/, "").replaceAll("-", "_");
  const found = connections.find(({ target }) => plain(target.name) === plain(server));
  if (found) return found;
  throw new Error(
    `There is no MCP server "${server}". The servers are: ${connections.map(({ target }) => target.name).join(", ")}.`,
  );
}

/** Without the pages of apps, which only a client with a browser can show. */
const itemsOf = (items: unknown, server: string): Params[] =>
  [items]
    .flat()
    .filter(isRecord)
    .filter((item) => !String(item["uri"] ?? item["uriTemplate"]).startsWith("ui://"))
    .map(({ uri, uriTemplate, name, description, mimeType }) => ({
      server,
      uri,
      uriTemplate,
      name,
      description,
      mimeType,
    }));

export async function listResources(
  kind: keyof typeof METHODS,
  { server, cursor }: { readonly server?: string; readonly cursor?: string },
  connections: readonly Connection[],
  context: ToolContext,
): Promise<ToolOutput> {
  const output = (value: Params): ToolOutput => outputOf([textBlock(JSON.stringify(value))], value, context.scope);
  if (server) {
    const connection = named(server, connections);
    const page = await connection.request(METHODS[kind], { cursor: cursor || undefined }, context);
    return output({ server, [kind]: itemsOf(page[kind], connection.target.name), nextCursor: page["nextCursor"] });
  }
  if (cursor) throw new Error("A cursor needs the server that gave it.");
  const errors: string[] = [];
  async function listAll(connection: Connection): Promise<Params[]> {
    await connection.reach(context.signal);
    if (!connection.listing?.hasResources) return [];
    const items = await allPages((params) => connection.request(METHODS[kind], params, context), kind);
    return itemsOf(items, connection.target.name);
  }
  const lists = await Promise.all(
    connections.map((one) => listAll(one).catch((error: unknown) => (errors.push(messageOf(error)), []))),
  );
  context.signal.throwIfAborted();
  return output({ [kind]: lists.flat(), ...(errors.length > 0 && { errors }) });
}

export async function readResource(
  { server, uri }: { readonly server: string; readonly uri: string },
  connections: readonly Connection[],
  context: ToolContext,
): Promise<ToolOutput> {
  const result = await named(server, connections).request("resources/read", { uri }, context);
  const contents: unknown[] = [result["contents"] ?? []].flat();
  const blocks = await Promise.all(contents.map((part) => blockOf(part, context.scope)));
  return outputOf(blocks, { server, uri, contents }, context.scope);
}
