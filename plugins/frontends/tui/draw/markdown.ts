import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { codeRows } from "./code.ts";
import { drawnOnce, narrower, type Look } from "./look.ts";
import type { Palette } from "./palette.ts";
import { hang, wrap } from "./rows.ts";
import { tableRows } from "./table.ts";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\xa0" };

function inline(tokens: readonly Token[], paint: Palette): string {
  return tokens.map((token) => span(token as MarkedToken, paint)).join("");
}

function span(token: MarkedToken, paint: Palette): string {
  switch (token.type) {
    case "strong":
      return paint.bold(inline(token.tokens, paint));
    case "em":
      return paint.italic(inline(token.tokens, paint));
    case "del":
      // One tilde is more often "about" or a home directory.
      return token.raw.startsWith("~~")
        ? paint.strikethrough(inline(token.tokens, paint))
        : `~${inline(token.tokens, paint)}~`;
    case "codespan":
      return paint.mdCode(token.text);
    case "link":
    case "image": {
      // The address is always shown, so that a label cannot disguise it.
      const label = paint.mdLink(paint.underline(inline(token.tokens, paint)));
      return token.href.replace(/^mailto:/, "") === token.text ? label : `${label} ${paint.dim(`(${token.href})`)}`;
    }
    case "br":
      return "\n";
    case "escape":
      return token.text;
    case "text":
      return token.tokens
        ? inline(token.tokens, paint)
        : token.text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name: string) => ENTITIES[name] ?? "");
    default:
      return /^<br ?\/?>$/i.test(token.raw) ? "\n" : token.raw;
  }
}

function listRows({ items, ordered, start, loose }: Tokens.List, look: Look): string[] {
  const first = start === "" ? 1 : start;
  const digits = `${first + items.length - 1}`.length;
  return items.flatMap((item, index) => {
    const bullet = item.task
      ? item.checked
        ? "✓ "
        : "○ "
      : ordered
        ? `${`${first + index}`.padStart(digits)}. `
        : "• ";
    const inner = narrower(look, bullet.length);
    const rows = drawnOnce(`${loose} ${item.raw}`, index === items.length - 1, inner, () =>
      blocks(item.tokens, inner, loose),
    );
    return [...(loose && index > 0 ? [""] : []), ...hang(rows.length > 0 ? rows : [""], look.paint.accent(bullet))];
  });
}

function block(token: MarkedToken, look: Look): string[] {
  const { paint, width } = look;
  switch (token.type) {
    case "space":
    case "def":
      return [];
    case "heading": {
      const text = paint.bold(inline(token.tokens, paint));
      return wrap(token.depth <= 2 ? paint.mdHeading(text) : text, width);
    }
    case "paragraph":
    case "text":
      return wrap(paint.text(inline(token.tokens ?? [token], paint)), width);
    case "code":
      return codeRows(token.text, token.lang?.split(/[\s:,]/)[0], look);
    case "blockquote":
      return blocks(token.tokens, narrower(look, 2)).map((row) => `${paint.border("▎")} ${paint.muted(row)}`);
    case "list":
      return listRows(token, look);
    case "hr":
      return [paint.border("─".repeat(width))];
    case "table": {
      const cells = (row: readonly Tokens.TableCell[]): string[] => row.map(({ tokens }) => inline(tokens, paint));
      return tableRows({ head: cells(token.header), rows: token.rows.map(cells), align: token.align }, look);
    }
    default:
      return wrap(token.raw.trimEnd(), width);
  }
}

function blocks(tokens: readonly Token[], look: Look, spaced = true): string[] {
  return tokens
    .map((token) => block(token as MarkedToken, look))
    .filter((rows) => rows.length > 0)
    .flatMap((rows, index) => (spaced && index > 0 ? ["", ...rows] : rows));
}

export function markdownRows(source: string, look: Look): string[] {
  const text = look.clean(source);
  try {
    return blocks(Lexer.lex(text), look);
  } catch {
    // Nesting can be deep enough to overflow the stack.
    return wrap(text, look.width);
  }
}

/** How much of a growing text is whole blocks, which nothing that follows can change. It must have no carriage returns. */
export function settledLength(text: string): number {
  // Until its first line ends, a block could still turn out to be part of the one before.
  const lines = text.slice(0, text.lastIndexOf("\n") + 1);
  const tokens = new Lexer().blockTokens(lines, []);
  const last = tokens.findLastIndex(({ type }) => type !== "space");
  const settled = tokens
    .slice(0, Math.max(0, last))
    .map(({ raw }) => raw)
    .join("");
  return settled.trim() && text.startsWith(settled) ? settled.length : 0;
}
