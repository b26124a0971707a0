import { UsageError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { Role } from "tenon/plugin-api/roles";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Threads } from "tenon/plugin-api/threads";
import { Ui } from "tenon/plugin-api/ui";
import { retell } from "./retell.ts";

export const ASIDE: Role = {
  description: "Answers /btw",
  internal: true,
  readOnly: true,
  tools: ["read", "grep", "find", "ls", "bash"],
  prompt:
    "The user has a side question about another agent's conversation, whose work goes on without you. Answer it briefly, and do not take that work up.",
};

export const btw: SlashCommand = {
  async run(question, { scope, signal }) {
    if (!question)
      throw new UsageError("/btw needs a question.", { code: "bad_arguments", remedy: "Write it after /btw." });
    const [threads, { conversation }] = [scope.use(Threads), scope.use(Session)];
    const ui = scope.has(Ui) ? scope.use(Ui) : undefined;
    const thread = await threads.open(scope, { role: "aside", label: "btw", throwaway: true, unattended: true });
    ui?.place("status", "btw", { type: "text", tone: "accent", text: "answering /btw" });
    try {
      const history = retell(conversation.messages, thread.model.contextWindow / 2, 4000);
      const text = await threads.ask(thread, `<conversation>\n${history}\n</conversation>\n\n${question}`, signal);
      return { view: { type: "group", title: `btw: ${question}`, children: [{ type: "markdown", text }] } };
    } finally {
      ui?.place("status", "btw", undefined);
      await thread.close();
    }
  },
};
