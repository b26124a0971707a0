// The commands that only read.
import { defineSetting, Settings, UsageError } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { pathTo, shownMessages } from "tenon/plugin-api/kit/live-entries";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { commandRecord, contextUsage, entryRecord, treeRecord } from "tenon/plugin-api/kit/session-records";
import { textOf } from "tenon/plugin-api/kit/text";
import { addUsage, NO_USAGE } from "tenon/plugin-api/kit/usage";
import { PROTOCOL_VERSION, type QueueMode, type RpcStats } from "tenon/plugin-api/rpc";
import { SessionFiles } from "tenon/plugin-api/session-library";
import { Slash } from "tenon/plugin-api/slash";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Handlers } from "./connection.ts";

const SteeringMode = defineSetting<QueueMode>("steeringMode");
const FollowUpMode = defineSetting<QueueMode>("followUpMode");
const Compaction = defineSetting<{ readonly enabled: boolean } | undefined>("compaction");

const headOf = ({ log }: Session): string | null => log.entries.at(-1)?.id ?? null;

function statsOf(session: Session): RpcStats {
  const { log } = session;
  const tree = log.tree();
  const messages = tree.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const replies = messages.filter((message) => message.role === "assistant");
  const summaries = tree.flatMap((entry) => ("usage" in entry ? (entry.usage ?? []) : []));
  const { cost, totalTokens, ...tokens } = [...replies.map(({ usage }) => usage), ...summaries].reduce(
    addUsage,
    NO_USAGE,
  );
  return {
    sessionFile: log.id,
    sessionId: log.id,
    userMessages: messages.filter(({ role }) => role === "user").length,
    assistantMessages: replies.length,
    toolCalls: replies.flatMap(({ content }) => content.filter(({ type }) => type === "toolCall")).length,
    toolResults: messages.filter(({ role }) => role === "toolResult").length,
    totalMessages: messages.filter(({ role }) => role !== "system").length,
    tokens: { ...tokens, total: totalTokens },
    cost: cost.total,
    contextUsage: contextUsage(session),
  };
}

export const reports = {
  get_state({ session: { model, log, conversation }, scope, isStreaming, isCompacting, queued }) {
    const settings = scope.use(Settings);
    return {
      protocolVersion: PROTOCOL_VERSION,
      model,
      thinkingLevel: model.thinkingLevel,
      isStreaming,
      isCompacting,
      steeringMode: settings.get(SteeringMode),
      followUpMode: settings.get(FollowUpMode),
      sessionFile: log.id,
      sessionId: log.id,
      sessionName: log.name,
      autoCompactionEnabled: settings.get(Compaction)?.enabled ?? false,
      messageCount: conversation.messages.length,
      pendingMessageCount: queued,
    };
  },
  get_messages: ({ session }) => ({ messages: [...session.conversation.messages] }),
  get_last_assistant_text({ session }) {
    const last = shownMessages(session.log.entries).findLast(({ message }) => message.role === "assistant");
    return { text: textOf(last?.message.content ?? []) || null };
  },
  get_entries({ session }, { since }) {
    const tree = session.log.tree();
    const index = tree.findIndex(({ id }) => id === since);
    if (since !== undefined && index < 0)
      throw new UsageError(`This session has no entry ${since}.`, { code: "entry_not_found" });
    return { entries: tree.slice(index + 1).map(entryRecord), leafId: headOf(session) };
  },
  get_tree: ({ session }) => ({ tree: treeRecord(session.log.tree()), leafId: headOf(session) }),
  get_fork_messages: ({ session }) => ({
    messages: pathTo(session.log.tree(), headOf(session)).flatMap((entry) =>
      entry.type === "message" && entry.message.role === "user"
        ? [{ entryId: entry.id, text: textOf(entry.message.content) }]
        : [],
    ),
  }),
  get_session_stats: ({ session }) => statsOf(session),
  get_commands: async ({ scope }) => ({ commands: (await scope.use(Slash).list(scope)).map(commandRecord) }),
  async export_html({ session, scope }, { outputPath }) {
    const { id, name, createdAt } = session.log;
    const { cwd, root } = scope.use(Workspace);
    const path = resolveTyped(outputPath ?? `tenon-${id}.html`, cwd);
    const info = { id, name, createdAt, updatedAt: Date.now(), project: root, cwd, preview: "" };
    await (await scope.load(SessionFiles)).export({ info, entries: session.log.tree(), headId: headOf(session) }, path);
    return { path };
  },
} satisfies Partial<Handlers>;
