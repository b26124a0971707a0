import { Lexer, type Token } from "marked";
import { UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { ActiveKeymap } from "./keymap.ts";

function codeIn(token: Token): string[] {
  if (token.type === "code") return [token.text];
  const children: Token[] = token.type === "list" ? token.items : "tokens" in token ? (token.tokens ?? []) : [];
  return children.flatMap(codeIn);
}

/** Copies the source, so that no line break or indent of the screen gets into a command. */
export async function copy(args: string, { scope, signal }: SlashContext): Promise<SlashResult | undefined> {
  const answer = scope
    .use(Session)
    .log.entries.map((entry) =>
      entry.type === "message" && entry.message.role === "assistant" ? textOf(entry.message.content) : "",
    )
    .findLast((text) => text.trim());
  if (!answer) throw new UsageError("There is no answer to copy yet.", { code: "nothing_to_copy" });
  const blocks = Lexer.lex(answer).flatMap(codeIn);
  const choices = [
    { value: "all", label: "The whole answer" },
    ...blocks.map((code, index) => ({
      value: `${index + 1}`,
      label: `Code block ${index + 1}`,
      detail: oneLine(code, 120),
    })),
  ];
  const ui = scope.use(Ui);
  const which = args || (blocks.length === 0 ? "all" : (await ui.pick({ title: "Copy", choices, signal }))?.value);
  if (!which) return undefined;
  const text = which === "all" ? answer : blocks[Number(which) - 1];
  if (text === undefined) {
    const remedy = `Choose from ${choices.map(({ value }) => value).join(", ")}.`;
    throw new UsageError(`The last answer has no code block "${which}".`, { code: "nothing_to_copy", remedy });
  }
  ui.copy(text);
  return undefined;
}

export function listKeys(scope: Scope): SlashResult {
  if (!scope.has(ActiveKeymap)) return { view: "This frontend has no key bindings." };
  const keymap = scope.use(ActiveKeymap);
  keymap.load(scope);
  const rows = keymap.bindings.map(({ id, keys, description }) => [keys.join(" "), description, id]);
  const note = `To change one, name its action in ${keymap.file}: { "tui.input.newLine": ["alt+j"] }`;
  return {
    view: {
      type: "group",
      children: [
        { type: "table", head: ["Keys", "Does", "Action"], rows },
        { type: "text", tone: "muted", text: note },
      ],
    },
  };
}
