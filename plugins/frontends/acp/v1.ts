// Version 1 of the protocol, in which a prompt's response ends its turn.
import * as acp from "@agentclientprotocol/sdk";
import type { Conversation } from "./conversation.ts";
import type { Conversations } from "./conversations.ts";
import {
  answering,
  ignore,
  SET_UP,
  type CallReport,
  type Editor,
  type Option,
  type Shown,
  type Update,
} from "./editor.ts";
import { escaped } from "./markdown.ts";
import { ownMessage } from "./outbox.ts";
import { replay } from "./transcript.ts";

const CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {}, title: {}, additionalDirectories: {} },
};

/** One side of a hunk. A line that starts with a backslash says that the one before it has no line feed. */
const sideOf = (lines: readonly string[], sign: "-" | "+"): string =>
  lines
    .map((line, index) =>
      line[0] === sign || line[0] === " " ? line.slice(1) + (lines[index + 1]?.[0] === "\\" ? "" : "\n") : "",
    )
    .join("");

function contentOf(shown: Shown): acp.ToolCallContent[] {
  if (shown.type === "content") return [shown];
  const { path, isNew, patch } = shown;
  return patch.hunks.map(({ lines }) => ({
    type: "diff",
    path,
    oldText: isNew ? null : sideOf(lines, "-"),
    newText: sideOf(lines, "+"),
  }));
}

const callOf = ({ content, ...call }: CallReport): acp.ToolCallUpdate => ({
  ...call,
  ...(content && { content: content.flatMap(contentOf) }),
});

const configOf = (options: readonly Option[]): acp.SessionConfigOption[] =>
  options.map((option) => ({ type: "select", ...option }));

/** For editors that know modes, but no options. */
function modesOf(options: readonly Option[]): acp.SessionModeState | null {
  const mode = options.find(({ id }) => id === "mode");
  if (!mode) return null;
  const availableModes = mode.options.map(({ value, ...words }) => ({ id: value, ...words }));
  return { currentModeId: mode.currentValue, availableModes };
}

function spelled(update: Update, client: acp.ClientCapabilities): acp.SessionUpdate[] {
  switch (update.sessionUpdate) {
    case "state":
      return [];
    case "tool_call":
    case "tool_call_update":
      return [{ sessionUpdate: update.sessionUpdate, ...callOf(update) } as acp.SessionUpdate];
    case "notice":
      return [client.session?.notices ? update : ownMessage(escaped(update.title))];
    case "commands": {
      const availableCommands = update.commands.map(({ hint, ...rest }) => ({
        ...rest,
        input: hint ? { hint } : null,
      }));
      return [{ sessionUpdate: "available_commands_update", availableCommands }];
    }
    case "options": {
      const modes = modesOf(update.options);
      return [
        { sessionUpdate: "config_option_update", configOptions: configOf(update.options) },
        ...(modes ? [{ sessionUpdate: "current_mode_update" as const, currentModeId: modes.currentModeId }] : []),
      ];
    }
    default:
      return [update];
  }
}

function editorOf(client: acp.AgentContext, can: acp.ClientCapabilities, sessionId: string): Editor {
  const send = (update: acp.SessionUpdate): void =>
    void client.notify("session/update", { sessionId, update }).catch(ignore);
  const buffers: Editor["buffers"] = {
    read: async (path) => (await client.request("fs/read_text_file", { sessionId, path })).content,
    write: can.fs?.writeTextFile
      ? (path, content) => client.request("fs/write_text_file", { sessionId, path, content })
      : undefined,
  };
  const fill: Editor["fill"] = (form, cancellationSignal) =>
    client.request("elicitation/create", { mode: "form", sessionId, ...form }, { cancellationSignal });
  return {
    send: (update) => spelled(update, can).forEach(send),
    async choose({ title, description, call, isRealCall, options }, cancellationSignal) {
      const words: Shown[] = description ? [{ type: "content", content: { type: "text", text: description } }] : [];
      const toolCall = callOf({ ...call, content: [...(call.content ?? []), ...words] });
      if (!isRealCall) send({ sessionUpdate: "tool_call", toolCallId: call.toolCallId, title, status: "pending" });
      const request: acp.RequestPermissionRequest = { sessionId, toolCall, options };
      const { outcome } = await client.request("session/request_permission", request, { cancellationSignal });
      return outcome.outcome === "selected" ? outcome.optionId : undefined;
    },
    fill: can.elicitation?.form ? fill : undefined,
    buffers: can.fs?.readTextFile ? buffers : undefined,
  };
}

/** The updates that have waited follow the response. */
function opened({ outbox, options }: Conversation): acp.LoadSessionResponse {
  setImmediate(() => outbox.open());
  return { modes: modesOf(options), configOptions: configOf(options) };
}

export function version1(conversations: Conversations): acp.AgentApp {
  let can: acp.ClientCapabilities = {};
  const open = (params: Parameters<Conversations["open"]>[0], client: acp.AgentContext): Promise<Conversation> =>
    answering(() => conversations.open(params, (id) => editorOf(client, can, id)));
  return acp
    .agent({ name: "tenon" })
    .onRequest("initialize", ({ params }) => {
      can = params.clientCapabilities ?? {};
      const authMethods = can.auth?.terminal ? [{ id: "setup", ...SET_UP }] : [];
      return { protocolVersion: 1, agentInfo: conversations.info, agentCapabilities: CAPABILITIES, authMethods };
    })
    .onRequest("authenticate", () => ({}))
    .onRequest("session/new", async ({ params, client }) => {
      const conversation = await open(params, client);
      return { sessionId: conversation.chat.session.log.id, ...opened(conversation) };
    })
    .onRequest("session/resume", async ({ params, client }) => opened(await open(params, client)))
    .onRequest("session/load", async ({ params, client }) => {
      const conversation = await open(params, client);
      const editor = editorOf(client, can, params.sessionId);
      for (const update of replay(conversation.chat.session)) editor.send(update);
      return opened(conversation);
    })
    .onRequest("session/list", ({ params }) => answering(() => conversations.list(params)))
    .onRequest("session/close", ({ params }) => answering(() => conversations.close(params.sessionId)))
    .onRequest("session/delete", ({ params }) => answering(() => conversations.delete(params.sessionId)))
    .onRequest("session/set_title", ({ params }) =>
      answering(() => conversations.rename(params.sessionId, params.title)),
    )
    .onRequest("session/set_mode", ({ params }) =>
      answering(() => conversations.get(params.sessionId).set("mode", params.modeId)).then(() => ({})),
    )
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) =>
      answering(async () => ({ configOptions: configOf(await conversations.get(sessionId).set(configId, value)) })),
    )
    .onRequest("session/prompt", async ({ params, signal }) => {
      const conversation = conversations.get(params.sessionId);
      const cancel = (): void => void conversation.cancel();
      signal.addEventListener("abort", cancel);
      const ending = await conversation.prompt(params.prompt);
      signal.removeEventListener("abort", cancel);
      if (ending.stopReason === "error") throw ending.error;
      return ending;
    })
    .onNotification("session/cancel", ({ params }) => conversations.cancel(params.sessionId));
}
