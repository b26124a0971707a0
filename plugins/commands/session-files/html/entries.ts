import { extname } from "node:path";
import { escape } from "tenon/plugin-api/kit/safe-markup";
import { oneLine, printable, textOf } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import type { AssistantMessage, InputBlock, ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { code, diff, image, markdown } from "./markup.ts";

export interface Calls {
  /** The result that a call got on this branch. */
  resultOf(call: ToolCall): ToolResultMessage | undefined;
  /** Whether there is still room to highlight so many characters. */
  mayHighlight(length: number): boolean;
}

const fold = (kind: string, title: string, body: string, isOpen = false): string =>
  `<details class="${kind}"${isOpen ? " open" : ""}><summary>${title}</summary>${body}</details>`;

const imagesIn = (content: readonly InputBlock[]): string =>
  content.map((block) => (block.type === "image" ? image(block) : "")).join("");

function renderCall(call: ToolCall, calls: Calls): string {
  const result = calls.resultOf(call);
  const styled = (text: string, language: string): string =>
    code(text, language && calls.mayHighlight(text.length) ? language : "");
  const { command, pattern, path } = call.arguments;
  const subject = [command, pattern, path].find((value) => typeof value === "string");
  const title = `<b>${escape(call.name)}</b> ${escape(oneLine(subject ?? JSON.stringify(call.arguments), 140))}`;
  const changes = result?.details?.diff;
  if (typeof changes === "string" && !result?.isError) return fold("call", title, diff(changes), true);
  const input =
    typeof command === "string" ? styled(command, "bash") : styled(JSON.stringify(call.arguments, null, 2), "json");
  if (!result) return fold("call failed", `${title} <i>no result</i>`, input);
  const language = call.name === "read" && !result.isError && typeof path === "string" ? extname(path).slice(1) : "";
  const output = styled(printable(textOf(result.content)), language) + imagesIn(result.content);
  return result.isError
    ? fold("call failed", `${title} <i>failed</i>`, input + output)
    : fold("call", title, input + output);
}

function renderReply({ content, stopReason, errorMessage }: AssistantMessage, calls: Calls): string {
  const blocks = content.map((block) => {
    if (block.type === "toolCall") return renderCall(block, calls);
    if (block.type === "thinking") return block.thinking ? fold("aside", "Thinking", markdown(block.thinking)) : "";
    return block.type === "text" ? markdown(block.text) : "";
  });
  const problem = stopReason === "aborted" ? "Interrupted." : errorMessage;
  return blocks.join("") + (problem ? `<p class="problem">${escape(problem)}</p>` : "");
}

export function renderEntry(entry: Entry, calls: Calls): string {
  if (entry.type === "compaction") return fold("aside", "The conversation was compacted", code(entry.summary));
  if (entry.type === "branch_summary") return fold("aside", "Summary of another branch", code(entry.summary));
  if (entry.type === "model_change") return `<p class="note">${escape(`${entry.provider}/${entry.modelId}`)}</p>`;
  if (entry.type !== "message") return "";
  const { message } = entry;
  if (message.role === "assistant") return renderReply(message, calls);
  if (message.role === "custom")
    return message.display ? fold("aside", escape(oneLine(message.content, 100)), code(message.content)) : "";
  if (message.role !== "user") return "";
  const body = `<div>${escape(textOf(message.content))}</div>${imagesIn(message.content)}`;
  return `<section class="prompt"><time>${localTime(entry.timestamp)}</time>${body}</section>`;
}
