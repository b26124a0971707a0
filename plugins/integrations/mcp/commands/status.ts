import type { McpExposure, McpServer } from "tenon/plugin-api/mcp";
import { SECRET_NAME } from "tenon/plugin-api/redaction";
import type { Configured } from "../config.ts";
import type { Connection, State } from "../connection.ts";
import { exposureOf } from "../entry.ts";
import type { ListedTool } from "../listing.ts";

export interface Status {
  readonly name: string;
  readonly state: State | "disabled";
  readonly source: string;
  readonly address: string;
  readonly exposure: McpExposure;
  readonly protocolVersion: string | undefined;
  readonly tools: readonly (Pick<ListedTool, "name" | "alias" | "description" | "annotations"> & {
    readonly exposure: McpExposure;
  })[];
  readonly prompts: readonly string[];
  readonly notes: readonly string[];
  readonly error: string | undefined;
}

export const MASK = "***";

/** The URL or the command line, without what may be a secret. */
export function addressOf({ url, command, args = [] }: McpServer): string {
  const masked = (text: string): string => text.replace(/\/\/[^/@\s]+@/, `//${MASK}@`);
  if (url !== undefined) return masked(url).replace(/\?.*/, `?${MASK}`);
  const shown = args.map((word, index) => {
    const [key = "", before = ""] = [/^[\w-]+[=:]/.exec(word)?.[0], args[index - 1]];
    if (word.includes("${")) return word;
    if (SECRET_NAME.test(key)) return key + MASK;
    return /^-[\w-]+$/.test(before) && SECRET_NAME.test(before) && !word.startsWith("-") ? MASK : masked(word);
  });
  return [command, ...shown].join(" ");
}

export function statusOf({ name, entry, source }: Configured, connection: Connection | undefined): Status {
  const listing = connection?.error ? undefined : connection?.listing;
  return {
    name,
    state: connection?.state ?? "disabled",
    source,
    address: addressOf(entry),
    exposure: entry.exposure ?? "codemode",
    protocolVersion: listing?.protocolVersion,
    tools: (listing?.tools ?? []).map((tool) => ({
      name: tool.name,
      alias: tool.alias,
      description: tool.description,
      annotations: tool.annotations,
      exposure: exposureOf(entry, tool.name),
    })),
    prompts: (listing?.prompts ?? []).map((prompt) => prompt.name),
    notes: listing?.notes ?? [],
    error: connection?.error?.message,
  };
}

export function countOf({ protocolVersion, tools }: Status): string {
  return protocolVersion ? `${tools.length} ${tools.length === 1 ? "tool" : "tools"}` : "";
}
