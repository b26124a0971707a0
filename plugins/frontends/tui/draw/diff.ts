import { extname } from "node:path";
import { diffParts, type DiffLine } from "tenon/plugin-api/kit/diff-parts";
import { highlighted } from "./code.ts";
import type { Look } from "./look.ts";
import { isShaded } from "./palette.ts";
import { band, hang, wrap } from "./rows.ts";

function hunkRows(lines: readonly DiffLine[], language: string, digits: number, look: Look): string[] {
  const { paint, width } = look;
  const coloured = highlighted(lines.map(({ text }) => text).join("\n"), language, look).split("\n");
  return lines.flatMap(({ sign, number, text }, index) => {
    const [tone, shade] =
      sign === "+"
        ? [paint.toolDiffAdded, paint.diffAddedBg]
        : sign === "-"
          ? [paint.toolDiffRemoved, paint.diffRemovedBg]
          : [paint.dim, String];
    const code = sign === " " || isShaded(shade) ? (coloured[index] ?? text) : tone(text);
    const rows = hang(wrap(code, width - digits - 3, "code"), tone(`${`${number}`.padStart(digits)} ${sign} `));
    return rows.map((row) => band(row, width, shade));
  });
}

/** `named` is a heading that is already on screen: a lone file that it names is not named again. */
export function diffRows(diff: string, look: Look, named = ""): string[] {
  const { paint, width } = look;
  const parts = diffParts(look.clean(diff));
  const digits =
    `${parts.reduce((most, part) => Math.max(most, "lines" in part ? (part.lines.at(-1)?.number ?? 0) : 0), 0)}`
      .length + 1;
  const isLone = parts.filter((part) => "file" in part).length === 1;
  let language = "";
  return parts.flatMap((part, index) => {
    if ("note" in part) return wrap(paint.muted(part.note), width);
    if ("file" in part) {
      language = extname(part.file).slice(1);
      return isLone && named.includes(part.file)
        ? []
        : [...(index > 1 ? [""] : []), ...wrap(paint.bold(part.file), width)];
    }
    const skipped = "lines" in (parts[index - 1] ?? {}) ? [paint.dim("…".padStart(digits))] : [];
    return [...skipped, ...hunkRows(part.lines, language, digits, look)];
  });
}
