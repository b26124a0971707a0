// Turns a session's events into whole lines, each written once, which is what a screen reader needs.
import { Host, messageOf, type Undo } from "../index.ts";
import type { Session } from "../agent.ts";
import type { SessionEvent, ToolEvent } from "../events.ts";
import { withoutAttachments } from "./attachments.ts";
import { outputCard } from "./cards.ts";
import { fullName } from "./model-names.ts";
import { statusLine } from "./status-line.ts";
import type { TerminalLines } from "./terminal-lines.ts";
import { oneLine, printable, textOf } from "./text.ts";
import { viewText } from "./view-text.ts";
import type { CustomMessage, ToolCall, ToolResultMessage } from "../messages.ts";
import { NoticeRenderers, ToolRenderers, type Card } from "../views.ts";

const MAX_LINES = { diff: 40, output: 10 };
const RECAP_MESSAGES = 4;

type Output = Pick<TerminalLines, "write" | "prompt" | "hasEchoed">;

export class Transcript {
  hasFailed = false;
  readonly #lines: Output;
  readonly #arguments = new Map<string, ToolCall["arguments"]>();
  /** Renderers load on first use, so all output waits its turn here. */
  #queue: Promise<void> = Promise.resolve();
  /** The reply's last line, until it is whole. */
  #partial = "";

  constructor(lines: Output) {
    this.#lines = lines;
  }

  write(text: string | Promise<string>): void {
    const ready = Promise.resolve(text).catch((error: unknown) => `A renderer failed: ${messageOf(error)}\n`);
    this.#queue = this.#queue
      .then(() => ready)
      .then((lines) => (lines ? this.#lines.write(printable(lines)) : undefined));
  }

  flushed(): Promise<void> {
    return this.#queue;
  }

  follow(session: Session): Undo {
    const { version } = session.scope.use(Host);
    this.write(`tenon ${version} with ${fullName(session.model)}. /help lists the commands.\n${recap(session)}`);
    return session.subscribe((event) => {
      this.write(this.#textFor(event, session));
      if (event.type !== "agent_settled") return;
      this.hasFailed ||= event.errorMessage !== undefined;
      setImmediate(() => void this.#queue.then(() => this.#lines.prompt()));
    });
  }

  #textFor(event: SessionEvent, session: Session): string | Promise<string> {
    switch (event.type) {
      case "message_update":
        return event.assistantMessageEvent.type === "text_delta"
          ? this.#wholeLines(event.assistantMessageEvent.delta)
          : "";
      case "message_end":
        if (event.message.role === "custom") return noticeText(event.message, session);
        if (event.message.role === "user" && !this.#lines.hasEchoed)
          return `> ${withoutAttachments(textOf(event.message.content))}\n\n`;
        return this.#partial && this.#wholeLines("\n");
      case "turn_end":
        return event.toolResults.length > 0 ? "\n" : "";
      case "tool_execution_start":
      case "tool_execution_end":
        return this.#toolText(event, session);
      case "agent_settled":
        return event.aborted ? "Interrupted.\n\n" : "\n";
      case "head_moved":
        return `The conversation has moved.\n${recap(session)}`;
      case "compaction_start":
        return "Compacting the conversation.\n";
      default:
        return statusLine(event)?.concat("\n") ?? "";
    }
  }

  #wholeLines(delta: string): string {
    const end = delta.lastIndexOf("\n") + 1;
    const whole = end > 0 ? this.#partial + delta.slice(0, end) : "";
    this.#partial = end > 0 ? delta.slice(end) : this.#partial + delta;
    return whole;
  }

  async #toolText(event: ToolEvent, session: Session): Promise<string> {
    const { toolCallId, toolName: name, byUser } = event;
    if (event.type !== "tool_execution_end") {
      this.#arguments.set(toolCallId, event.args);
      return byUser ? "" : `* ${name} ${(await cardFor({ name, arguments: event.args }, session)).summary}\n`;
    }
    const call = { name, arguments: this.#arguments.get(toolCallId) ?? {} };
    this.#arguments.delete(toolCallId);
    const result = {
      role: "toolResult",
      toolCallId,
      toolName: name,
      isError: event.isError,
      timestamp: 0,
      ...event.result,
    } as const;
    const { body = "" } = await cardFor(call, session, result);
    const isDiff = typeof body !== "string" && body.type === "diff";
    return indented(viewText(body), byUser ? Infinity : MAX_LINES[isDiff ? "diff" : "output"]);
  }
}

async function cardFor(
  call: Pick<ToolCall, "name" | "arguments">,
  { scope }: Session,
  result?: ToolResultMessage,
): Promise<Card> {
  const render = await scope.list(ToolRenderers).get(call.name)?.load();
  return render?.(call, result) ?? outputCard(oneLine(JSON.stringify(call.arguments), 160), result);
}

async function noticeText(notice: CustomMessage, { scope }: Session): Promise<string> {
  const render = await scope.list(NoticeRenderers).get(notice.customType)?.load();
  const view = render ? render(notice) : notice.content;
  return notice.display && view ? indented(viewText(view), MAX_LINES.output) : "";
}

/** Keeps both ends of a long text, since a command's verdict comes last. */
function indented(text: string, limit: number): string {
  const lines = text ? text.split("\n") : [];
  const cut = lines.length - limit;
  if (cut > 1) lines.splice(limit / 2, cut, `(${cut} more lines)`);
  return lines.map((line) => `    ${line}\n`).join("");
}

function recap({ log }: Session): string {
  const said = log.entries.flatMap((entry) =>
    entry.type === "message" && (entry.message.role === "user" || entry.message.role === "assistant")
      ? entry.message
      : [],
  );
  return said
    .filter(({ content }) => textOf(content))
    .slice(-RECAP_MESSAGES)
    .map(({ role, content }) => `${role === "user" ? "> " : ""}${withoutAttachments(textOf(content))}\n`)
    .join("");
}
