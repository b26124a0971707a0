// The events that an extension only observes, and those of a session's start and end.
import { ModelChanged, RequestPending, Session, SessionOpened } from "tenon/plugin-api/agent";
import { Chat, ChatLeaving, ChatOpened } from "tenon/plugin-api/chat";
import type { SessionEvent } from "tenon/plugin-api/events";
import { HeadlessFinishing } from "tenon/plugin-api/headless";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { entryRecord } from "tenon/plugin-api/kit/session-records";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import type { Extension } from "./extension.ts";

/** These have the same name and fields in both programs. */
const SAME = new Set(
  `agent_start agent_end agent_settled turn_start turn_end message_start message_update message_end
  tool_execution_start tool_execution_update tool_execution_end session_info_changed`.split(/\s+/),
);

export const KNOWN_EVENTS = new Set([
  ...SAME,
  ...`session_start session_shutdown session_before_switch session_before_fork session_before_compact session_compact
  session_tree model_select thinking_level_select resources_discover input before_agent_start context tool_call
  tool_result before_provider_request after_provider_response`.split(/\s+/),
]);

export function followSession(extension: Extension, isFirst: boolean): void {
  const { session, scope } = extension;
  let hasStarted = false;
  // A frontend clears the screen when it turns to a session, so a chat's session starts only then.
  scope.on(scope.has(Chat) ? ChatOpened : SessionOpened, async (opened) => {
    if (opened !== session) return;
    hasStarted = true;
    const isResumed = session.conversation.messages.length > 0;
    if (extension.handles("session_start")) await extension.refresh();
    await extension.fire("session_start", { reason: isFirst ? "startup" : isResumed ? "resume" : "new" });
  });
  let leavingFor = "quit";
  scope.on(ChatLeaving, async (target) => {
    if (await isCancelled(extension, target)) return { reason: `${extension.path} cancelled the change of session.` };
    leavingFor = reasonOf(target);
    return undefined;
  });
  scope.onDispose(async () => {
    await extension.caughtUp;
    if (hasStarted) await extension.fire("session_shutdown", { reason: leavingFor });
  });

  session.subscribe(relay(extension));
  scope.on(ModelChanged, ({ model, previous }, from) => {
    if (from.use(Session) !== session) return;
    if (fullName(model) !== fullName(previous))
      extension.announce("model_select", { model, previousModel: previous, source: "set" });
    if (model.thinkingLevel !== previous.thinkingLevel)
      extension.announce("thinking_level_select", {
        level: model.thinkingLevel,
        previousLevel: previous.thinkingLevel,
      });
  });
  // pi waits for each handler. Here the run waits for them before it acts again.
  scope.on(RequestPending, async ({ signal }, from) => {
    if (from.use(Session) !== session) return;
    extension.signal = signal;
    await extension.caughtUp;
  });
  followToTheEnd(extension);
}

/** A handler or a command may send a prompt after the model has stopped, and a headless run must not cut it off. */
function followToTheEnd(extension: Extension): void {
  const { session, scope } = extension;
  scope.on(HeadlessFinishing, async (finishing) => {
    await extension.caughtUp;
    while (session.busy && !finishing.signal.aborted) await session.settled().then(() => extension.caughtUp);
    return extension.hasPrompted ? { ...finishing, hasContinued: true } : undefined;
  });
}

const reasonOf = ({ kind }: SessionTarget): string =>
  kind === "fork" ? "fork" : kind === "new" || kind === "memory" ? "new" : "resume";

async function isCancelled(extension: Extension, target: SessionTarget): Promise<boolean> {
  const head = extension.session.log.entries.at(-1)?.id;
  const answers =
    target.kind === "fork"
      ? await extension.fire("session_before_fork", { entryId: target.entryId ?? head ?? "", position: "at" })
      : await extension.fire("session_before_switch", { reason: reasonOf(target) });
  return answers.some(({ cancel }) => cancel);
}

function relay(extension: Extension): (event: SessionEvent) => void {
  let turnIndex = -1;
  return (event) => {
    const { type } = event;
    if (type === "agent_start") turnIndex = -1;
    if (type === "turn_start") turnIndex++;
    if (SAME.has(type) && extension.handles(type))
      extension.announce(type, { ...event, turnIndex, timestamp: Date.now() });
    if (type === "head_moved") extension.announce("session_tree", { newLeafId: event.headId });
    if (type === "entry_appended" && event.entry.type === "compaction")
      extension.announce("session_compact", { compactionEntry: entryRecord(event.entry) });
    if (type === "agent_settled") extension.queued.clear();
    if (type !== "queue_update") return;
    for (const text of event.steering) extension.queued.set(text, "steer");
    for (const text of event.followUp) extension.queued.set(text, "followUp");
  };
}
