import { definePlugin, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { isInside } from "tenon/plugin-api/kit/paths";
import { realPathOf } from "tenon/plugin-api/kit/tool-paths";
import { defineTool, Tools, WriteWrappers } from "tenon/plugin-api/tools";
import { ToolRenderers } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Servers } from "./servers.bundle.ts";
import { extensionOf, findServer, Options } from "./table.ts";

export default definePlugin((ctx) => {
  const sessions = new WeakMap<Session, Servers>();
  async function serversOf(scope: Scope): Promise<Servers> {
    const { Servers } = await import("./servers.bundle.ts");
    const session = scope.use(Session);
    const servers = sessions.get(session) ?? new Servers(session.scope);
    sessions.set(session, servers);
    return servers;
  }

  ctx.contribute(WriteWrappers, "lsp", async (call, scope, run) => {
    const path = call.effects.flatMap((effect) => (effect.kind === "write" ? [effect.path] : []))[0];
    const isWanted = scope.use(Settings).get(Options).diagnostics && !scope.use(Host).distrustsProject;
    if (!isWanted || path === undefined || !isInside(scope.use(Workspace).root, path)) return run();
    const spec = findServer(extensionOf(path), scope);
    return spec ? (await serversOf(scope)).aroundEdit(spec, path, call.signal, run) : run();
  });

  const tool = defineTool({
    description:
      "Ask the language server about a symbol in the code: go to its definition, find all references (usages, " +
      "callers), or rename it in every file. Name the symbol, and a file and line where it occurs.",
    exposure: "deferred",
    input: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["definition", "references", "rename"] },
        path: { type: "string", minLength: 1 },
        line: { type: "integer", minimum: 1 },
        symbol: { type: "string", minLength: 1 },
        occurrence: { type: "integer", minimum: 1, description: "Which one on the line; the first by default" },
        newName: { type: "string", minLength: 1 },
      },
      required: ["action", "path", "line", "symbol"],
    },
    // The files that a rename writes are known only later, and go to the guards then.
    effects: ({ path }, scope) => [path, scope.use(Workspace).root].map((read) => ({ kind: "read", path: read })),
    preview: async (query, scope) => (await serversOf(scope)).previewOf(query),
    async run(query, context) {
      const { scope } = context;
      if (scope.use(Host).distrustsProject)
        throw new Error(
          "Language servers do not run in a project that is not trusted. The user can run `tenon trust`.",
        );
      const spec = findServer(extensionOf(await realPathOf(scope, query.path)), scope);
      if (!spec) throw new Error(`No language server for ${query.path} is installed. Use grep.`);
      return (await serversOf(scope)).answer(spec, query, context);
    },
  });
  ctx.contribute(Tools, "lsp", tool);
  ctx.contribute(ToolRenderers, "lsp", (call, result) => {
    const [summary, diff] = [`${argumentOf(call, "action")} ${argumentOf(call, "symbol")}`, result?.details?.diff];
    return diff ? { summary, body: { type: "diff", text: diff } } : outputCard(summary, result);
  });
});
