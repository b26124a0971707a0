// One server's entry: its spellings, its checks, and what it says of exposure.
import { Schemas, UsageError, type Scope } from "tenon/plugin-api";
import { among } from "tenon/plugin-api/kit/name-patterns";
import { isRecord } from "tenon/plugin-api/kit/records";
import type { McpExposure, McpServer } from "tenon/plugin-api/mcp";
import schema from "./server.schema.json" with { type: "json" };

export const EXPOSURES: readonly McpExposure[] = ["direct", "deferred", "codemode", "hidden"];

/** Keys of other clients that servers' own instructions often include. None of them approves anything here. */
const IGNORED = ["autoApprove", "alwaysAllow", "gallery", "version", "dev"];
const RENAMED = new Map([
  ["serverUrl", "url"],
  ["transport", "type"],
  ["transportType", "type"],
]);

export const badEntry = (problem: string): UsageError => new UsageError(`${problem}.`, { code: "bad_mcp_server" });

export const namespaceOf = (server: string): string => `mcp__${server.replaceAll("-", "_")}`;

const asText = (value: unknown): unknown =>
  typeof value === "number" || typeof value === "boolean" ? String(value) : value;

const mapValues = (value: unknown, change: (item: unknown) => unknown): unknown =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item)])) : value;

const usualExposure = (value: unknown): unknown => (value === "codemode-deferred" ? "codemode" : value);

function usualForm(given: string, value: unknown): [string, unknown] {
  const key = RENAMED.get(given) ?? given;
  if (key === "disabled" && typeof value === "boolean") return ["enabled", !value];
  if (key === "type" && typeof value === "string") return [key, value.toLowerCase().replace(/^streamable[-_]?/, "")];
  if (key === "args" && Array.isArray(value)) return [key, value.map(asText)];
  if (key === "env" || key === "headers") return [key, mapValues(value, asText)];
  if (key === "toolExposure") return [key, mapValues(value, usualExposure)];
  return [key, key === "exposure" ? usualExposure(value) : value];
}

/** Checks the name and the fields, and gives them their usual spelling. It may yet lack a command or a URL. */
export async function readEntry(name: string, raw: unknown, scope: Scope): Promise<McpServer> {
  if (!/^[A-Za-z0-9][\w-]{0,39}$/.test(name) || /[_-]{2}|[_-]$/.test(name))
    throw badEntry("a server's name is up to 40 letters and digits, with single _ or - between them");
  if (!isRecord(raw)) throw badEntry(`${name} must be an object`);
  const fields = Object.entries(raw).filter(
    ([key, value]) => value !== null && value !== undefined && !IGNORED.includes(key),
  );
  const entry: unknown = Object.fromEntries(fields.map(([key, value]) => usualForm(key, value)));
  const problems = (await scope.use(Schemas).validator(schema))(entry, name);
  if (problems.length > 0) throw badEntry(problems.join("; "));
  return entry as McpServer;
}

export function complete(entry: McpServer): McpServer {
  const { type, command, url } = entry;
  if ((command === undefined) === (url === undefined)) throw badEntry("a server needs either a command or a url");
  if (type && (type === "stdio") !== (url === undefined))
    throw badEntry(`the type ${type} needs a ${url === undefined ? "url" : "command"}`);
  if (url !== undefined && !/^(https?:\/\/|\$\{)/i.test(url))
    throw badEntry("the url must start with http:// or https://");
  return entry;
}

export function exposureOf({ exposure = "codemode", toolExposure = {} }: McpServer, tool: string): McpExposure {
  const rules = Object.entries(toolExposure);
  return (rules.find(([name]) => name === tool) ?? rules.find(([pattern]) => among([pattern], tool)))?.[1] ?? exposure;
}

/** Each exposure that a tool of the server could have. */
export const exposuresOf = ({ exposure = "codemode", toolExposure = {} }: McpServer): McpExposure[] => [
  exposure,
  ...Object.values(toolExposure),
];
