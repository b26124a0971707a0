import { randomUUID } from "node:crypto";
import { explain, Host, Settings } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import type { ChannelLink } from "tenon/plugin-api/channels";
import { isQuiet } from "tenon/plugin-api/kit/channel-links";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { textOf } from "tenon/plugin-api/kit/text";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { demandBudget, Heartbeat, tick } from "./ticks.ts";

const CARRY_ON = "If what the user asked for is unfinished, go on with it. Start nothing that they did not ask for.";

/** The gateway's heartbeat: one lasting session that nobody attends. A restart neither repeats a tick nor puts it off. */
export async function beat(link: ChannelLink): Promise<void> {
  const { scope, signal, log } = link;
  demandBudget(scope, "The heartbeat");
  const { intervalSeconds, deliver: recipient } = scope.use(Settings).get(Heartbeat);
  const [, channel, to] = /^([^:]+):?(.*)$/.exec(recipient ?? "") ?? [];
  const deliver = channel ? { channel, to } : undefined;
  const root = projectRoot(scope.use(Host).cwd);
  let lastAt = Number(link.recall(`last ${root}`) ?? 0);

  async function wake(text: string | undefined): Promise<void> {
    lastAt = Date.now();
    if (!text) return;
    link.remember(`last ${root}`, String(lastAt));
    try {
      const reply = await link.submit({ id: randomUUID(), conversation: "ticks", text, deliver });
      if (reply && !deliver && !isQuiet(reply)) log(reply);
    } catch (error) {
      if (!signal.aborted) log(`A tick failed: ${explain(error)}`);
    }
  }
  link.ready({ label: `${root}/HEARTBEAT.md, every ${intervalSeconds} s` });
  await tick(scope, { root, signal, wake, report: log, dueAt: () => lastAt + intervalSeconds * 1000 });
}

/** --autonomous: ticks in the user's own session. A run that fails or is interrupted stops them until one ends well. */
export function keepAwake(session: Session): void {
  const { scope } = session;
  const ui = scope.use(Ui);
  const report = (text: string): void => ui.show({ type: "text", tone: "error", text });
  try {
    demandBudget(scope, "--autonomous");
  } catch (error) {
    return report(explain(error));
  }
  const { idleSeconds, intervalSeconds } = scope.use(Settings).get(Heartbeat);
  let [dueAt, lastReply] = [Infinity, ""];
  function schedule(seconds: number): void {
    dueAt = Date.now() + seconds * 1000;
    ui.place("status", "autonomous", seconds === Infinity ? "autonomous: paused" : "autonomous");
  }
  schedule(idleSeconds);
  session.subscribe((event) => {
    if (event.type === "turn_end") lastReply = textOf(event.message.content);
    if (event.type !== "agent_settled") return;
    if (event.aborted || event.errorMessage) schedule(Infinity);
    else schedule(isQuiet(lastReply) ? intervalSeconds : idleSeconds);
  });
  void tick(scope, {
    root: scope.use(Workspace).root,
    signal: session.closing,
    report,
    dueAt: () => (session.busy ? Infinity : dueAt),
    fallback: () => (session.conversation.messages.length > 0 ? CARRY_ON : undefined),
    async wake(content) {
      schedule(intervalSeconds);
      if (content) session.tell({ customType: "heartbeat", content }, { wake: true });
    },
  });
}
