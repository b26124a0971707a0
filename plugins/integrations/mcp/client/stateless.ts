// Revision 2026-07-28, which has no handshake. The SDK does not speak it, but its transports carry it.
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import type { ListedTool } from "../listing.ts";
import type { Params } from "./contract.ts";

export const STATELESS = "2026-07-28";

export const withMeta = (params: Params, clientInfo: object, capabilities: object): Params => ({
  ...params,
  _meta: {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  },
});

function encoded(value: string): string {
  const isPlain = /^[ -~]*$/.test(value) && value === value.trim() && !/^=\?base64\?.*\?=$/.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

function markedIn(schema: unknown, value: unknown): [string, unknown][] {
  const [header, properties] = [valueAt(schema, ["x-mcp-header"]), valueAt(schema, ["properties"])];
  if (typeof header === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(header)) return [[`mcp-param-${header}`, value]];
  if (!isRecord(properties)) return [];
  return Object.entries(properties).flatMap(([key, inner]) => markedIn(inner, valueAt(value, [key])));
}

/** Over HTTP, parts of each request are repeated in its headers. */
export class Mirror {
  tools: readonly ListedTool[] = [];

  headersOf(message: unknown): [string, string][] {
    const [method, params] = [valueAt(message, ["method"]), valueAt(message, ["params"])];
    const name = valueAt(params, ["name"]) ?? valueAt(params, ["uri"]);
    const tool = method === "tools/call" ? this.tools.find((one) => one.name === name) : undefined;
    const properties = Object.entries(tool?.input["properties"] ?? {});
    const marked = properties.flatMap(([key, schema]) =>
      markedIn(schema, valueAt(params, ["arguments", tool?.renamed?.[key] ?? key])),
    );
    const fields: [string, unknown][] = [["mcp-method", method], ["mcp-name", name], ...marked];
    return fields.flatMap(([header, value]): [string, string][] =>
      typeof value === "string" || typeof value === "number" || typeof value === "boolean"
        ? [[header, encoded(String(value))]]
        : [],
    );
  }
}
