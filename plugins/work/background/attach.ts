import { codeOf, explain, Host, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import { lineUi } from "tenon/plugin-api/kit/line-ui";
import { TerminalLines } from "tenon/plugin-api/kit/terminal-lines";
import { printable } from "tenon/plugin-api/kit/text";
import type { OpenDialog } from "tenon/plugin-api/live";
import { Daemon } from "tenon/plugin-api/serve";
import type { Ui } from "tenon/plugin-api/ui";
import type { AttachEvent } from "./routes.ts";

async function ask(dialog: OpenDialog, ui: Ui, signal: AbortSignal): Promise<object | undefined> {
  if (dialog.kind === "pick") return ui.pick({ ...dialog, signal });
  const value = await (dialog.kind === "select"
    ? ui.select({ ...dialog, signal })
    : ui.input({ ...dialog.request, signal }));
  return value === undefined ? undefined : { value };
}

/** Until the agent ends or the user leaves. A question that they do not answer goes on waiting. */
export async function follow(id: string, scope: Scope): Promise<void> {
  const [daemon, terminal] = [scope.use(Daemon), scope.use(Terminal)];
  const lines = new TerminalLines(terminal, scope.use(Host).env);
  const ui = lineUi(lines);
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, terminal.signal]);
  const asking = new Map<string, AbortController>();
  const post = (path: string, body: object): void =>
    void daemon.call(`POST ${path}`, body).catch((error: unknown) => ui.show(explain(error)));

  async function put(dialog: OpenDialog): Promise<void> {
    const closed = new AbortController();
    asking.set(dialog.id, closed);
    const answer = await ask(dialog, ui, closed.signal);
    if (answer) post(`/api/questions/${dialog.id}`, answer);
    else if (!closed.signal.aborted) ui.show(`The question waits: see \`tenon permissions list\`.`);
  }

  try {
    const { body } = await daemon.call(`GET /api/agents/${id}/events`, undefined, signal);
    if (lines.isInteractive) {
      lines.write("What you type steers the agent. Ctrl+D leaves it running.\n");
      const leave = (): void => left.abort();
      const onLine = (text: string): unknown =>
        /^\s*\/(exit|quit)\s*$/i.test(text) ? leave() : text.trim() && post(`/api/agents/${id}/messages`, { text });
      lines.listen({ prompt: "> ", onLine, onInterrupt: leave, onEnd: leave, complete: async () => [] });
    }
    for await (const line of linesOf(body as AsyncIterable<Uint8Array>)) {
      if (!line.startsWith("data: ")) continue;
      const event: AttachEvent = JSON.parse(line.slice("data: ".length));
      if (event.type === "text") lines.write(printable(event.text));
      else if (event.type === "dialog_opened") void put(event.dialog);
      else asking.get(event.id)?.abort();
    }
  } catch (error) {
    if (!signal.aborted && !["agent_ended", "ECONNRESET"].includes(codeOf(error) ?? "")) throw error;
  } finally {
    for (const question of asking.values()) question.abort();
    lines.close();
  }
}
