// The `pi` object that a factory is given.
import type { EventEmitter } from "node:events";
import { Host, type Undo } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { Args, Flags } from "tenon/plugin-api/cli";
import { runProgram } from "tenon/plugin-api/kit/program";
import { textOf } from "tenon/plugin-api/kit/text";
import { clampLevel } from "tenon/plugin-api/kit/thinking";
import { McpServers, type McpServer } from "tenon/plugin-api/mcp";
import type { InputBlock } from "tenon/plugin-api/messages";
import type { ThinkingLevel } from "tenon/plugin-api/models";
import { Workspace } from "tenon/plugin-api/workspace";
import { commandApi } from "./commands.ts";
import { KNOWN_EVENTS } from "./events.ts";
import type { Extension } from "./extension.ts";
import { selectModel, type ModelName } from "./models.ts";
import { sendNotice, type PiMessage } from "./prompts.ts";
import { providerApi } from "./providers.ts";
import { blocksOf, type Handler } from "./shapes.ts";
import { toolApi } from "./tools.ts";
import { deadline } from "./ui.ts";

interface Delivery {
  readonly deliverAs?: string;
  readonly triggerTurn?: boolean;
  readonly expandPromptTemplates?: boolean;
}

interface ExecOptions {
  readonly cwd?: string;
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

export function createApi(extension: Extension, bus: EventEmitter): object {
  return {
    ...extension.stubs(
      "registerMessageRenderer",
      "registerEntryRenderer",
      "registerToolRenderer",
      "registerMarkdownTransformer",
      "registerPendingNamespace",
      "registerVirtualModel",
      "unregisterVirtualModel",
      "appendUsage",
    ),
    ...toolApi(extension),
    ...commandApi(extension),
    ...flagApi(extension),
    ...providerApi(extension),
    ...sessionApi(extension),
    registerMcpServer: (name: string, server: McpServer) =>
      extension.keep(`mcp ${name}`, (scope) => scope.contribute(McpServers, name, server)),
    unregisterMcpServer: (name: string) => extension.keep(`mcp ${name}`, () => undefined),
    on(type: string, handler: Handler): Undo {
      if (!KNOWN_EVENTS.has(type)) extension.unsupported(`the event ${type}`);
      return extension.on(type, handler);
    },
    events: {
      emit: (channel: string, data: unknown) => void bus.emit(`pi:${channel}`, data),
      on(channel: string, handler: (data: unknown) => unknown): Undo {
        const listener = (data: unknown): void =>
          void (async () => handler(data))().catch((error: unknown) => extension.fail(channel, error));
        bus.on(`pi:${channel}`, listener);
        return () => void bus.off(`pi:${channel}`, listener);
      },
    },
    exec: (program: string, args: readonly string[] = [], options: ExecOptions = {}) =>
      exec(extension, [program, ...args], options),
  };
}

/** Never rejects. The plugin owns the process, so that `session_shutdown` can still run one. */
async function exec({ root, scope }: Extension, argv: [string, ...string[]], options: ExecOptions): Promise<object> {
  const signal = AbortSignal.any([options.signal ?? [], options.timeout ? deadline(options.timeout) : []].flat());
  const cwd = options.cwd ?? (scope.has(Workspace) ? scope.use(Workspace) : root.use(Host)).cwd;
  const { code, stdout, stderr } = await runProgram({ argv, cwd, signal, owner: root }).catch((error: unknown) => ({
    code: 1,
    stdout: "",
    stderr: String(error),
  }));
  return { code: code ?? 1, stdout, stderr, killed: signal.aborted };
}

function flagApi({ root }: Extension): object {
  const flags = new Map<string, { readonly type: "boolean" | "string"; readonly default?: unknown }>();
  return {
    registerFlag(name: string, flag: { type: "boolean" | "string"; description?: string; default?: unknown }): void {
      flags.set(name, flag);
      if (!root.list(Flags).has(name))
        root.contribute(Flags, name, { type: flag.type, description: flag.description ?? "" });
    },
    getFlag(name: string): unknown {
      const [flag, args] = [flags.get(name), root.use(Args)];
      if (!flag || !args.has(name)) return flag?.default;
      return flag.type === "boolean" || args.string(name);
    },
  };
}

function sessionApi(extension: Extension): object {
  return {
    sendMessage: (message: PiMessage, { triggerTurn = false, deliverAs }: Delivery = {}) =>
      sendNotice(extension, message, triggerTurn && deliverAs !== "nextTurn"),
    sendUserMessage(
      content: string | readonly InputBlock[],
      { deliverAs, expandPromptTemplates }: Delivery = {},
    ): void {
      const { session, scope } = extension;
      const [blocks, followUp] = [blocksOf(content), deliverAs !== "steer"];
      if (session.closing.aborted) return;
      extension.hasPrompted = true;
      if (extension.handles("input")) extension.sent.add(textOf(blocks));
      if (expandPromptTemplates && scope.has(Chat))
        scope
          .use(Chat)
          .send(blocks, { followUp })
          .catch((error: unknown) => extension.fail("sendUserMessage", error));
      else session[followUp ? "followUp" : "steer"](blocks);
    },
    appendEntry: (customType: string, data?: unknown) =>
      void extension.session.append({ type: "custom", customType, data }),
    setLabel: (targetId: string, label?: string) => void extension.session.append({ type: "label", targetId, label }),
    getSessionName: () => extension.session.log.name,
    setSessionName(name: string): void {
      const { session } = extension;
      session.log.name = name;
      session.emit({ type: "session_info_changed", name: session.log.name });
    },
    getThinkingLevel: () => extension.session.model.thinkingLevel,
    setThinkingLevel(level: ThinkingLevel): void {
      const { session } = extension;
      session.model = { ...session.model, thinkingLevel: clampLevel(level, session.model) };
    },
    async setModel(wanted: ModelName): Promise<boolean> {
      const model = await selectModel(extension, wanted).catch(() => undefined);
      if (model) extension.session.model = model;
      return model !== undefined;
    },
  };
}
