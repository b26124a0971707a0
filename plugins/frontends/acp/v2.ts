// Version 2 of the protocol, in which a prompt is only acknowledged, and updates tell when the work ends.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { formatPatch } from "diff";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { Conversation } from "./conversation.ts";
import type { Conversations, EditorServer } from "./conversations.ts";
import {
  answering,
  badParams,
  ignore,
  SET_UP,
  type CallReport,
  type Editor,
  type Option,
  type Shown,
  type Update,
} from "./editor.ts";
import { textIn } from "./prompt.ts";
import { historyOf, receiptIn, replay } from "./transcript.ts";

const CAPABILITIES: acp.AgentCapabilities = {
  session: {
    prompt: { image: {}, embeddedContext: {} },
    mcp: { stdio: {}, http: {} },
    delete: {},
    title: {},
    additionalDirectories: {},
  },
};

function contentOf(shown: Shown): acp.ToolCallContent {
  if (shown.type === "content") return shown;
  const { path, isNew, patch } = shown;
  const text = formatPatch({
    ...patch,
    isGit: true,
    isCreate: isNew,
    oldFileName: isNew ? "/dev/null" : path,
    newFileName: path,
  });
  const change: acp.DiffChange = isNew ? { operation: "add", path } : { operation: "modify", path };
  return { type: "diff", changes: [change], patch: { format: "git_patch", text } };
}

const callOf = ({ content, ...call }: CallReport): acp.ToolCallUpdate => ({
  ...call,
  ...(content && { content: content.map(contentOf) }),
});

const configOf = (options: readonly Option[]): acp.SessionConfigOption[] =>
  options.map(({ id, ...option }) => ({ type: "select", configId: id, ...option }));

function spelled(update: Update): acp.SessionUpdate {
  switch (update.sessionUpdate) {
    case "state": {
      const { state, ending } = update;
      if (ending?.stopReason !== "error")
        return { sessionUpdate: "state_update", state, ...ending } as acp.SessionUpdate;
      return { sessionUpdate: "state_update", state: "idle", ...ending, error: ending.error.toErrorResponse() };
    }
    case "tool_call":
    case "tool_call_update":
      return { ...callOf(update), sessionUpdate: "tool_call_update" };
    case "plan":
      if (update.entries.length === 0) return { sessionUpdate: "plan_removed", planId: "todo" };
      return { sessionUpdate: "plan_update", plan: { type: "items", planId: "todo", entries: update.entries } };
    case "commands": {
      const availableCommands = update.commands.map(({ hint, ...rest }): acp.AvailableCommand => ({
        type: "command",
        ...rest,
        input: hint ? { type: "text", hint } : null,
      }));
      return { sessionUpdate: "available_commands_update", availableCommands };
    }
    case "options":
      return { sessionUpdate: "config_option_update", configOptions: configOf(update.options) };
    default:
      return update as acp.SessionUpdate;
  }
}

const notify = (client: acp.AgentContext, sessionId: string, update: acp.SessionUpdate): void =>
  void client.notify("session/update", { sessionId, update }).catch(ignore);

function editorOf(client: acp.AgentContext, can: acp.ClientCapabilities, sessionId: string): Editor {
  const fill: Editor["fill"] = (form, cancellationSignal) =>
    client.request("elicitation/create", { mode: "form", sessionId, ...form }, { cancellationSignal });
  return {
    send: (update) => notify(client, sessionId, spelled(update)),
    async choose({ title, description, call, options }, cancellationSignal) {
      const subject = { type: "tool_call" as const, toolCall: callOf(call) };
      const request = { sessionId, title, description, subject, options };
      const { outcome } = await client.request("session/request_permission", request, { cancellationSignal });
      return acp.RequestPermissionOutcome.isSelected(outcome) ? outcome.optionId : undefined;
    },
    fill: can.elicitation?.form ? fill : undefined,
  };
}

function serverOf(server: acp.McpServer): EditorServer {
  if (acp.McpServer.isStdio(server) || acp.McpServer.isHttp(server)) return server;
  throw badParams(`tenon cannot reach an MCP server of the type ${server.type}.`);
}

const keys = new WeakMap<Conversation, Map<string, string>>();

/** The id of the message that each of the editor's keys has stood for. */
function keysOf(conversation: Conversation): Map<string, string> {
  let known = keys.get(conversation);
  if (!known) {
    const receipts = historyOf(conversation.chat.session).map(receiptIn);
    known = new Map(receipts.flatMap((receipt) => (receipt?.key ? [[receipt.key, receipt.messageId]] : [])));
    keys.set(conversation, known);
  }
  return known;
}

function accept(conversation: Conversation, request: acp.PromptRequest, client: acp.AgentContext): string {
  const key = request.idempotencyKey ?? undefined;
  const earlier = key && keysOf(conversation).get(key);
  if (earlier) return earlier;
  // The versions' blocks are alike, and this refuses the kinds that only this one has.
  const blocks = request.prompt as ContentBlock[];
  textIn(blocks);
  const messageId = randomHex(16);
  if (key) keysOf(conversation).set(key, messageId);
  conversation.outbox.flush();
  notify(client, request.sessionId, { sessionUpdate: "user_message", messageId, content: request.prompt });
  void conversation.prompt(blocks, { messageId, key });
  return messageId;
}

export function version2(conversations: Conversations): acp.AgentApp {
  let can: acp.ClientCapabilities = {};
  const open = (params: acp.NewSessionRequest, client: acp.AgentContext): Promise<Conversation> =>
    answering(() =>
      conversations.open({ ...params, mcpServers: params.mcpServers?.map(serverOf) ?? [] }, (id) =>
        editorOf(client, can, id),
      ),
    );
  return acp
    .agent({ name: "tenon" })
    .onRequest("initialize", ({ params }) => {
      can = params.capabilities ?? {};
      const authMethods = can.auth?.terminal ? [{ methodId: "setup", ...SET_UP }] : [];
      return { protocolVersion: 2, info: conversations.info, capabilities: CAPABILITIES, authMethods };
    })
    .onRequest("session/new", async ({ params, client }) => {
      const { chat, outbox, options } = await open(params, client);
      setImmediate(() => outbox.open());
      return { sessionId: chat.session.log.id, configOptions: configOf(options) };
    })
    .onRequest("session/resume", async ({ params, client }) => {
      const { sessionId, replayFrom } = params;
      if (replayFrom && replayFrom.type !== "start")
        throw acp.RequestError.invalidParams(undefined, "tenon replays only from the start");
      const { chat, outbox, options } = await open(params, client);
      if (replayFrom) {
        for (const update of replay(chat.session)) notify(client, sessionId, spelled(update));
        notify(client, sessionId, { sessionUpdate: "replay_complete" });
      }
      outbox.add({ sessionUpdate: "state", state: chat.session.busy ? "running" : "idle" });
      outbox.open();
      return { configOptions: configOf(options) };
    })
    .onRequest("session/list", ({ params }) => answering(() => conversations.list(params)))
    .onRequest("session/close", ({ params }) => answering(() => conversations.close(params.sessionId)))
    .onRequest("session/delete", ({ params }) => answering(() => conversations.delete(params.sessionId)))
    .onRequest("session/set_title", ({ params }) =>
      answering(() => conversations.rename(params.sessionId, params.title)),
    )
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) =>
      answering(async () => ({ configOptions: configOf(await conversations.get(sessionId).set(configId, value)) })),
    )
    .onRequest("session/prompt", ({ params, client }) =>
      answering(async () => ({ messageId: accept(conversations.get(params.sessionId), params, client) })),
    )
    .onNotification("session/cancel", ({ params }) => conversations.cancel(params.sessionId));
}
