// Training examples, in OpenAI's chat shape. Thinking and images are left out.
import { pathTo, shownMessages } from "tenon/plugin-api/kit/live-entries";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Message, ModelMessage } from "tenon/plugin-api/messages";
import type { StoredSession } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";

const messagesIn = (entries: readonly Entry[]): Message[] =>
  entries.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));

const isPrompt = (entry: Entry): boolean => entry.type === "message" && entry.message.role === "user";

/** It ends in an answer, with no error, abort or refused call on the way. A command that fails is ordinary work. */
function isClean(entries: readonly Entry[]): boolean {
  const messages = messagesIn(entries);
  const last = messages.findLast(({ role }) => role !== "system" && role !== "custom");
  const isBad = (message: Message): boolean =>
    message.role === "assistant"
      ? message.stopReason !== "stop" && message.stopReason !== "toolUse"
      : message.role === "toolResult" && message.details?.refused !== undefined;
  return last?.role === "assistant" && last.stopReason === "stop" && !messages.some(isBad) && !wasCutShort(messages);
}

/** A run that was stopped during a call shows as a call without a result. */
function wasCutShort(messages: readonly Message[]): boolean {
  const answered = new Set(messages.map((message) => message.role === "toolResult" && message.toolCallId));
  const blocks = messages.flatMap((message) => (message.role === "assistant" ? message.content : []));
  const stopped = messages.some((message) => message.role === "toolResult" && message.details?.interrupted);
  return stopped || blocks.some((block) => block.type === "toolCall" && !answered.has(block.id));
}

function chatMessage(message: ModelMessage): object {
  const content = textOf(message.content);
  if (message.role === "user") return { role: "user", content };
  if (message.role === "toolResult") return { role: "tool", tool_call_id: message.toolCallId, content };
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map(({ id, name, arguments: input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
  return { role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) };
}

const chatMessages = (entries: readonly Entry[]): object[] =>
  shownMessages(entries).map(({ message }) => chatMessage(message));

/** The prompt and the tools as they stood at the end of a path, then its messages. */
function conversation(path: readonly Entry[]): { messages: object[]; tools: object[] } {
  const changes = messagesIn(path).filter((message) => message.role === "system");
  const sections = new Map(changes.flatMap((change) => Object.entries(change.sections ?? {})));
  const tools = new Map(changes.flatMap(({ toolsAdded = [] }) => toolsAdded.map((tool) => [tool.name, tool])));
  const content = [...sections.values()].filter(Boolean).join("\n\n");
  return {
    messages: [...(content ? [{ role: "system", content }] : []), ...chatMessages(path)],
    tools: [...tools.values()].map((tool) => ({ type: "function", function: tool })),
  };
}

function metaOf({ info }: StoredSession, entries: readonly Entry[]): object {
  const reply = messagesIn(entries).findLast((message) => message.role === "assistant");
  return { sessionId: info.id, provider: reply?.provider, model: reply?.model };
}

/** The path to the head. What the user rewound is not on it. */
export function sft(session: StoredSession): object[] {
  const path = pathTo(session.entries, session.headId);
  return isClean(path) ? [{ ...conversation(path), meta: metaOf(session, path) }] : [];
}

/** Where the user went back and sent the same prompt again, the last answer is preferred to each earlier one. */
export function dpo(session: StoredSession): object[] {
  const { entries } = session;
  const lastChild = new Map(entries.map((entry) => [entry.parentId, entry]));
  const runAfter = (prompt: Entry): Entry[] => {
    const run: Entry[] = [];
    for (let at = lastChild.get(prompt.id); at && !isPrompt(at); at = lastChild.get(at.id)) run.push(at);
    return run;
  };
  return repeatedPrompts(entries).flatMap((tries) => {
    const [chosen = [], ...rejected] = tries.map(runAfter).toReversed();
    if (!isClean(chosen)) return [];
    const { messages: prompt, tools } = conversation(pathTo(entries, tries.at(-1)?.id ?? null));
    const shared = { prompt, tools, chosen: chatMessages(chosen), meta: metaOf(session, chosen) };
    return rejected
      .filter(isClean)
      .map((run) => ({ ...shared, rejected: chatMessages(run) }))
      .filter((pair) => JSON.stringify(pair.rejected) !== JSON.stringify(pair.chosen));
  });
}

/** The groups of equal prompts that follow the same reply. */
function repeatedPrompts(entries: readonly Entry[]): Entry[][] {
  const replyAbove = new Map<string | null, string | undefined>();
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const above = replyAbove.get(entry.parentId);
    const message = entry.type === "message" ? entry.message : undefined;
    replyAbove.set(entry.id, message?.role === "assistant" || message?.role === "user" ? entry.id : above);
    if (message?.role !== "user") continue;
    const key = `${above} ${textOf(message.content)}`;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups.values()].filter((group) => group.length > 1);
}
