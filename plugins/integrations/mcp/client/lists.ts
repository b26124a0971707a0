import { createHash } from "node:crypto";
import { ErrorCode, McpError, PromptSchema } from "@modelcontextprotocol/sdk/types.js";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { shortened } from "tenon/plugin-api/kit/text";
import { namespaceOf } from "../entry.ts";
import type { ListedTool, Listing } from "../listing.ts";
import type { Params } from "./contract.ts";
import type { Greeting, Peer } from "./peer.ts";
import { portableInput } from "./schema.ts";

const MAX_NAME = 64;
const MAX_PAGES = 1000;
const MAX_TEXT = 8000;
const NO_SUCH_METHOD: number = ErrorCode.MethodNotFound;

/** Follows the cursor to the end. A server without the method has nothing to list. */
export async function allPages(ask: (params: Params) => Promise<Params>, key: string): Promise<unknown[]> {
  const pages: unknown[] = [];
  const cursors = new Set<unknown>();
  for (let cursor: unknown; !cursors.has(cursor);) {
    if (cursors.add(cursor).size > MAX_PAGES) throw new Error(`Its list of ${key} has over ${MAX_PAGES} pages.`);
    const page: Params = await ask({ cursor }).catch((error: unknown) => {
      const cause = error instanceof Error && error.cause instanceof McpError ? error.cause : error;
      if (cause instanceof McpError && cause.code === NO_SUCH_METHOD) return {};
      throw error;
    });
    pages.push(page[key] ?? []);
    cursor = page["nextCursor"] || undefined;
  }
  return pages.flat();
}

/** Legal names for the model. None depends on the order of the list. */
export function aliasesOf(server: string, names: readonly string[]): Map<string, string> {
  const plain = (name: string): string => `${namespaceOf(server)}__${name.replace(/\W/g, "_")}`;
  const users = new Map<string, number>();
  for (const name of new Set(names)) users.set(plain(name), (users.get(plain(name)) ?? 0) + 1);
  const aliasOf = (name: string): string => {
    const alias = plain(name);
    if (alias.length <= MAX_NAME && (users.get(alias) === 1 || !/\W/.test(name))) return alias;
    return `${alias.slice(0, MAX_NAME - 9)}_${createHash("sha256").update(`${server}\0${name}`).digest("hex").slice(0, 8)}`;
  };
  return new Map(names.map((name) => [name, aliasOf(name)]));
}

function listedTool(raw: Params, name: string, alias: string): ListedTool {
  if (valueAt(raw, ["execution", "taskSupport"]) === "required") throw new Error("it runs only as a task");
  const { description, title, inputSchema, outputSchema, annotations } = raw;
  const about = [description, title].find((text): text is string => typeof text === "string" && text.trim() !== "");
  return {
    name,
    alias,
    description: shortened(about ?? name, MAX_TEXT).toWellFormed(),
    ...portableInput(inputSchema ?? {}),
    output: isRecord(outputSchema) ? outputSchema : undefined,
    annotations: isRecord(annotations) ? annotations : undefined,
  };
}

export async function readListing(peer: Peer, server: string, greeting: Greeting): Promise<Listing> {
  const { protocolVersion, capabilities, instructions } = greeting;
  const list = async (key: string): Promise<unknown[]> =>
    valueAt(capabilities, [key]) ? allPages((params) => peer.ask(`${key}/list`, params), key) : [];
  const notes: string[] = [];
  const [rawTools, rawPrompts] = await Promise.all([
    list("tools"),
    list("prompts").catch((error: Error) => (notes.push(`Its prompts could not be listed: ${error.message}`), [])),
  ]);
  const named = new Map(
    rawTools.filter(isRecord).flatMap((raw) => (typeof raw["name"] === "string" ? [[raw["name"], raw] as const] : [])),
  );
  const tools = [...aliasesOf(server, [...named.keys()])].flatMap(([name, alias]) => {
    try {
      return [listedTool(named.get(name) ?? {}, name, alias)];
    } catch (error) {
      notes.push(`Left out the tool ${name}: ${(error as Error).message}.`);
      return [];
    }
  });
  return {
    protocolVersion,
    instructions: instructions && shortened(instructions, MAX_TEXT),
    tools,
    prompts: rawPrompts.flatMap((raw) => PromptSchema.safeParse(raw).data ?? []),
    hasResources: valueAt(capabilities, ["resources"]) !== undefined,
    notes,
  };
}
