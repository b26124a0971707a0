import { extname } from "node:path";
import { highlighted } from "./code.ts";
import type { Look } from "./look.ts";
import { isShaded } from "./palette.ts";
import { band, hang, wrap } from "./rows.ts";

interface Line {
  readonly sign: string;
  readonly number: number;
  readonly text: string;
}

type Part = { readonly file: string } | { readonly note: string } | { readonly lines: Line[] };

/** Lenient, since a diff may have been cut short: whatever is not understood is kept as a note. */
function partsOf(diff: string): Part[] {
  const parts: Part[] = [];
  let [lines, before, after, removable, addable, oldName] = [[] as Line[], 0, 0, 0, 0, ""];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const [sign = " "] = line;
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const name = line
      .slice(4)
      .replace(/^[ab]\//, "")
      .trimEnd();
    if (hunk) {
      [before, removable, after, addable] = [
        Number(hunk[1]),
        Number(hunk[2] ?? 1),
        Number(hunk[3]),
        Number(hunk[4] ?? 1),
      ];
      parts.push({ lines: (lines = []) });
    } else if (removable + addable > 0 && " +-".includes(sign)) {
      lines.push({ sign, number: sign === "-" ? before : after, text: line.slice(1) });
      if (sign !== "+") [before, removable] = [before + 1, removable - 1];
      if (sign !== "-") [after, addable] = [after + 1, addable - 1];
    } else if (line.startsWith("--- ")) oldName = name;
    else if (line.startsWith("+++ ")) parts.push({ file: name === "/dev/null" ? `${oldName} (deleted)` : name });
    else if (!/^(={10}|Index: |index |\\ )/.test(line)) parts.push({ note: line });
  }
  // git's heading names the file again, which matters only where nothing else does.
  const isRepeat = (part: Part, index: number): boolean =>
    "note" in part &&
    part.note.startsWith("diff --git") &&
    parts.slice(index + 1, index + 3).some((next) => "file" in next);
  return parts.filter((part, index) => !isRepeat(part, index));
}

function hunkRows(lines: readonly Line[], language: string, digits: number, look: Look): string[] {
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
  const parts = partsOf(look.clean(diff));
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
