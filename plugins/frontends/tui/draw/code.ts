import { drawnOnce, type Look } from "./look.ts";
import { isShaded } from "./palette.ts";
import { band, wrap } from "./rows.ts";

/** Past this many characters, highlighting would hold up the keys. */
const HIGHLIGHT_LIMIT = 40_000;

/** `code` must be clean. */
export function highlighted(code: string, language: string | undefined, { assets, paint }: Look): string {
  if (!language || code.length > HIGHLIGHT_LIMIT) return code;
  return assets.highlighter?.highlight(code, language, paint) ?? code;
}

/** Set off by shade or by indent, since a border would get into what the user selects. */
function pieceRows(code: string, language: string | undefined, look: Look): string[] {
  const { paint, width } = look;
  const rows = wrap(highlighted(code, language, look), width - 2, "code");
  return rows.map((row) => (isShaded(paint.codeBg) ? band(` ${row}`, width, paint.codeBg) : `  ${row}`));
}

/** While it streams, code is highlighted in pieces, which may colour a comment that spans two wrongly until it ends. */
export function codeRows(code: string, language: string | undefined, look: Look): string[] {
  const pieces = (look.drawnParts && `${code}\n`.match(/(?:[^\n]*\n){1,30}/g)?.map((piece) => piece.slice(0, -1))) ?? [
    code,
  ];
  return pieces.flatMap((piece, index) =>
    drawnOnce(`${language} ${piece}`, index === pieces.length - 1, look, () => pieceRows(piece, language, look)),
  );
}
