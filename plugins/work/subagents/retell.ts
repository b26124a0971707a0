import { shortened, textOf } from "tenon/plugin-api/kit/text";
import { textTokens } from "tenon/plugin-api/kit/token-estimate";
import type { ModelMessage } from "tenon/plugin-api/messages";

function paragraphOf(message: ModelMessage, toolCharacters: number): string {
  const text = textOf(message.content);
  if (message.role === "user") return `User: ${text}`;
  if (message.role === "toolResult") return `Result of ${message.toolName}: ${shortened(text, toolCharacters)}`;
  const calls = message.content.flatMap((block) =>
    block.type === "toolCall"
      ? `Call of ${block.name}: ${shortened(JSON.stringify(block.arguments), toolCharacters)}`
      : [],
  );
  return [...(text ? [`Agent: ${text}`] : []), ...calls].join("\n");
}

/** The end of a conversation as plain text, within about `tokens`. Each call and result is cut to `toolCharacters`. */
export function retell(messages: readonly ModelMessage[], tokens: number, toolCharacters: number): string {
  const kept: string[] = [];
  let room = tokens;
  for (const message of messages.toReversed()) {
    const paragraph = shortened(paragraphOf(message, toolCharacters), tokens);
    room -= textTokens(paragraph);
    if (room < 0) return ["[Earlier messages are left out.]", ...kept.toReversed()].join("\n\n");
    kept.push(paragraph);
  }
  return kept.toReversed().join("\n\n");
}
