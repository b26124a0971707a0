// How a frontend calls plugins' renderers, and what it shows where there is none.
import type { CustomMessage, ToolCall, ToolResultMessage } from "../messages.ts";
import type { Card, NoticeRenderer, ToolRenderer, View } from "../views.ts";
import { outputCard } from "./cards.ts";
import { oneLine } from "./text.ts";

/** What a progress bar left on each line. */
export const overwritten = (output: string): string => output.replace(/^[^\n]*\r(?=[^\n])/gm, "");

/** A renderer that throws must not take the screen with it. */
function orElse<T>(render: () => T, fallback: T): T {
  try {
    return render();
  } catch {
    return fallback;
  }
}

export function cardOf(
  call: Pick<ToolCall, "name" | "arguments">,
  raw?: ToolResultMessage,
  render?: ToolRenderer,
): Card {
  const result = raw && {
    ...raw,
    content: raw.content.map((block) => (block.type === "text" ? { ...block, text: overwritten(block.text) } : block)),
  };
  const values = Object.values(call.arguments);
  const subject = values.length === 1 && typeof values[0] === "string" ? values[0] : JSON.stringify(call.arguments);
  const plain = outputCard(oneLine(subject, 400), result);
  const card = render && orElse(() => render(call, result), plain);
  return typeof card?.summary === "string" ? card : plain;
}

export function noticeView(notice: CustomMessage, render?: NoticeRenderer): View | undefined {
  const plain: View = { type: "text", tone: "muted", text: notice.content };
  return render ? orElse(() => render(notice), plain) : plain;
}
