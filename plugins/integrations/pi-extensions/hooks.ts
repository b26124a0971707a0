// The events whose handlers may change or stop a call or a request.
import { messageOf, type Refusal, type Scope } from "tenon/plugin-api";
import { CallsAnswered, RequestTransform, Session } from "tenon/plugin-api/agent";
import { BeforeCompaction } from "tenon/plugin-api/compaction";
import { shownMessages } from "tenon/plugin-api/kit/live-entries";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { entryRecord } from "tenon/plugin-api/kit/session-records";
import type { ModelMessage } from "tenon/plugin-api/messages";
import { ProviderRequest, ProviderResponse } from "tenon/plugin-api/providers";
import { ToolGuard, ToolInput, ToolResult } from "tenon/plugin-api/tools";
import { createContext } from "./context.ts";
import type { Extension } from "./extension.ts";
import { asMessage } from "./models.ts";
import type { Fields } from "./shapes.ts";
import { callKey, outputOf, resultOf } from "./tools.ts";

/** `tool_call` both edits and blocks, which are two hooks here. Both hold for the session's threads too. */
export function interceptCalls(extension: Extension): void {
  const { scope } = extension;
  const refusals = new Map<string, Refusal>();
  scope.on(ToolInput, async (call, from) => {
    await extension.caughtUp;
    if (call.byUser || !extension.handles("tool_call")) return undefined;
    const event = { type: "tool_call", toolCallId: call.id, toolName: call.name, input: structuredClone(call.input) };
    const blocked = await objection(extension, event, from);
    if (blocked) refusals.set(callKey(call.id, from), { reason: blocked.reason });
    if (blocked?.terminate) extension.terminating.add(callKey(call.id, from));
    return { ...call, input: event.input };
  });
  scope.on(ToolGuard, ({ id }, from) => refusals.get(callKey(id, from)));
  scope.on(CallsAnswered, ({ awaited }, from) => ({
    awaited: awaited.filter(({ toolCallId }) => !extension.terminating.delete(callKey(toolCallId, from))),
  }));
  scope.on(ToolResult, async ({ call, output }, from) => {
    refusals.delete(callKey(call.id, from));
    if (call.byUser || !extension.handles("tool_result")) return undefined;
    const event = { toolCallId: call.id, toolName: call.name, input: call.input, ...resultOf(output) };
    const given = (answer: Fields): Fields =>
      Object.fromEntries(Object.entries(answer).filter(([, value]) => value !== undefined));
    const answers = await extension.fire("tool_result", event, given);
    return answers.length > 0 ? { call, output: outputOf(event) } : undefined;
  });
}

/** A handler that throws blocks the call. */
async function objection(
  extension: Extension,
  event: Fields,
  scope: Scope,
): Promise<(Refusal & { terminate?: boolean }) | undefined> {
  try {
    for (const handler of extension.handlers("tool_call")) {
      const answer = await handler(event, createContext(extension, scope));
      if (!isRecord(answer) || !answer["block"]) continue;
      const { reason, terminate } = answer;
      return { reason: typeof reason === "string" ? reason : "Blocked.", terminate: terminate === true };
    }
    return undefined;
  } catch (error) {
    return { reason: `Its tool_call handler failed: ${messageOf(error)}` };
  }
}

export function interceptRequests(extension: Extension): void {
  const { scope, session } = extension;
  scope.on(RequestTransform, async (request) => {
    if (!extension.handles("context")) return undefined;
    const event = { messages: structuredClone(request.messages) as ModelMessage[] };
    await extension.fire("context", event, ({ messages }) => (Array.isArray(messages) ? { messages } : {}));
    return { ...request, messages: event.messages.map(asMessage) };
  });
  scope.on(ProviderRequest, async (request) => {
    if (!extension.handles("before_provider_request")) return undefined;
    const event = { payload: JSON.parse(Buffer.from(request.body).toString()) };
    await extension.fire("before_provider_request", event, (payload) => ({ payload }));
    return { ...request, body: JSON.stringify(event.payload) };
  });
  scope.on(ProviderResponse, async (response) => {
    await extension.fire("after_provider_response", { ...response });
  });
  scope.on(BeforeCompaction, async (pending, from) => {
    if (!extension.handles("session_before_compact") || from.use(Session) !== session) return undefined;
    const { reason, signal, instructions, entries, firstKeptEntryId, previousSummary } = pending;
    const messagesToSummarize = shownMessages(entries).map(({ message }) => message);
    const answers = await extension.fire("session_before_compact", {
      reason,
      signal,
      customInstructions: instructions,
      branchEntries: session.log.entries.map(entryRecord),
      preparation: {
        messagesToSummarize,
        turnPrefixMessages: [],
        tokensBefore: session.contextTokens,
        firstKeptEntryId,
        previousSummary,
      },
    });
    if (answers.some(({ cancel }) => cancel)) return { ...pending, cancel: true };
    const summary = valueAt(answers.at(-1), ["compaction", "summary"]);
    return typeof summary === "string" ? { ...pending, summary } : undefined;
  });
}
