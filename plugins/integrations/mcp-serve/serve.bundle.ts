import { once } from "node:events";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { Settings, type Scope } from "tenon/plugin-api";
import { Agent, type Session } from "tenon/plugin-api/agent";
import { Args, Terminal } from "tenon/plugin-api/cli";
import type { Model } from "tenon/plugin-api/models";
import { Executor, Tools } from "tenon/plugin-api/tools";
import { listen } from "./listen.ts";
import { createServer } from "./server.ts";

/** The client brings the model, so this session needs no key. */
const NO_MODEL = {
  provider: "mcp",
  id: "client",
  api: "none",
  baseUrl: "",
  contextWindow: 1e6,
  input: ["text", "image"],
  thinkingLevel: "off",
} satisfies Model;

/** Only `--tools` adds tools, since settings and their defaults were chosen for the user's own sessions. */
async function openSession(scope: Scope): Promise<Session> {
  const named = scope
    .use(Args)
    .strings("tools")
    .map((name) => name.replace(/^\+/, ""));
  const select = [...(scope.list(Tools).has("search_sessions") ? ["search_sessions"] : []), ...named];
  // Its own servers stay off, as one of them may be this command.
  const settings = { tools: { select }, ...("mcp" in scope.use(Settings).schemas() && { mcp: { enabled: false } }) };
  return (await scope.load(Agent)).open({ target: { kind: "memory" }, selectedModel: NO_MODEL, settings });
}

export async function serve(scope: Scope): Promise<void> {
  const { stdin, stdout, signal } = scope.use(Terminal);
  const session = await openSession(scope);
  // A slip in --tools is reported now, and not to the client.
  await session.scope.use(Executor).declarations(session.scope);
  const transport = scope.use(Args).string("transport") ?? "stdio";
  if (transport !== "stdio") return listen(transport, session.scope);
  const underWay = new Set<Promise<unknown>>();
  await createServer(session.scope, underWay).connect(new StdioServerTransport(stdin, stdout));
  await once(stdin, "end", { signal });
  do await new Promise((resolve) => void Promise.allSettled(underWay).then(() => setImmediate(resolve)));
  while (underWay.size > 0);
}
