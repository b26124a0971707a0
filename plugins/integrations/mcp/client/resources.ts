import { messageOf } from "tenon/plugin-api";
import { isRecord } from "tenon/plugin-api/kit/records";
import { Permissions } from "tenon/plugin-api/permissions";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import type { Connection } from "../connection.ts";
import { namespaceOf } from "../entry.ts";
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

/** A rule that denies all of a server's tools denies its resources too. */
async function requireAllowed(connection: Connection, { scope, signal }: ToolContext): Promise<Connection> {
  const call = { name: `${namespaceOf(connection.target.name)}__resources`, effects: [], signal };
  const refusal = scope.has(Permissions) ? await (await scope.load(Permissions)).denial(call, scope) : undefined;
  if (refusal) throw new Error(refusal.reason);
  return connection;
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
    const connection = await requireAllowed(named(server, connections), context);
    const page = await connection.request(METHODS[kind], { cursor: cursor || undefined }, context);
    return output({ server, [kind]: itemsOf(page[kind], connection.target.name), nextCursor: page["nextCursor"] });
  }
  if (cursor) throw new Error("A cursor needs the server that gave it.");
  const errors: string[] = [];
  async function listAll(connection: Connection): Promise<Params[]> {
    await requireAllowed(connection, context);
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
  const connection = await requireAllowed(named(server, connections), context);
  const result = await connection.request("resources/read", { uri }, context);
  const contents: unknown[] = [result["contents"] ?? []].flat();
  const blocks = await Promise.all(contents.map((part) => blockOf(part, context.scope)));
  return outputOf(blocks, { server, uri, contents }, context.scope);
}
