// A whole frontend. `Chats` gives typing its meaning, `lineUi` turns dialogs into lines, and this joins them.
import { addAbortListener } from "node:events";
import { definePlugin, Host, type Scope } from "tenon/plugin-api";
import { Chats } from "tenon/plugin-api/chat";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Transcript } from "tenon/plugin-api/kit/line-transcript";
import { lineUi } from "tenon/plugin-api/kit/line-ui";
import { TerminalLines } from "tenon/plugin-api/kit/terminal-lines";
import { keyboard, script } from "./typing.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "minimal", { run });
});

async function run(scope: Scope): Promise<number> {
  const terminal = scope.use(Terminal);
  const lines = new TerminalLines(terminal, scope.use(Host).env);
  const transcript = new Transcript(lines);
  const ui = lineUi({
    write: (text) => transcript.write(text),
    read: (prompt, request) => transcript.flushed().then(() => lines.read(prompt, request)),
  });
  try {
    const chat = await scope.use(Chats).start(scope, { ui: { ...ui, setDraft: (text) => lines.setDraft(text) } });
    transcript.follow(chat.session);
    chat.onSession((session) => transcript.follow(session));
    addAbortListener(terminal.signal, () => void chat.close());
    await transcript.flushed();
    lines.listen(lines.isInteractive ? keyboard(chat, lines) : script(chat));
    await chat.closed;
    await transcript.flushed();
    return transcript.hasFailed && !lines.isInteractive ? 1 : 0;
  } finally {
    lines.close();
  }
}
