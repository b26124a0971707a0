// The manual, as plain text.
import { readFileSync } from "node:fs";
import { marked, type MarkedToken, type Token, type Tokens } from "marked";
import { manualPages } from "tenon/plugin-api/kit/plugin-paths";
import wrapAnsi from "wrap-ansi";

const WIDTH = 80;

function inline(tokens: readonly Token[] = []): string {
  return (tokens as MarkedToken[])
    .map((token) => {
      if (token.type === "codespan") return token.raw;
      const text = "tokens" in token && token.tokens ? inline(token.tokens) : "text" in token ? token.text : "";
      const page = token.type === "link" ? /^([\w-]+)\.md/.exec(token.href)?.[1] : undefined;
      return page ? `${text} (help ${page})` : text;
    })
    .join("");
}

function wrapped(text: string, first = ""): string {
  const lines = wrapAnsi(text, WIDTH - first.length).split("\n");
  return first + lines.join(`\n${" ".repeat(first.length)}`);
}

/** The manual's tables are too wide for a terminal, so each row becomes a term and its lines. */
function table({ header, rows }: Tokens.Table): string {
  const label = (column: number): string => (header.length > 2 ? `${inline(header[column]?.tokens)}: ` : "");
  const cellText = ({ text, tokens }: Tokens.TableCell, column: number): string[] =>
    text === ""
      ? []
      : [column === 0 ? wrapped(inline(tokens), "  ") : wrapped(label(column) + inline(tokens), "      ")];
  return rows.flatMap((row) => row.flatMap(cellText)).join("\n");
}

function block(token: MarkedToken): string[] {
  if (token.type === "heading") return [inline(token.tokens).toUpperCase()];
  if (token.type === "code") return [token.text.replace(/^(?=.)/gm, "    ")];
  if (token.type === "table") return [table(token)];
  if (token.type === "list")
    return [
      token.items
        .map((item, index) => wrapped(inline(item.tokens), token.ordered ? `${index + 1}. ` : "- "))
        .join("\n"),
    ];
  return "tokens" in token ? [wrapped(inline(token.tokens))] : [];
}

export const pageText = (file: string): string =>
  `${(marked.lexer(readFileSync(file, "utf8")) as MarkedToken[]).flatMap(block).join("\n\n")}\n`;

export const topics = (): string[][] =>
  [...manualPages()].map(([name, file]) => [name, /^# (.*)/.exec(readFileSync(file, "utf8"))?.[1] ?? ""]);
