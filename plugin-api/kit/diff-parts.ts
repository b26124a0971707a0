// A unified diff, taken apart for drawing.
export interface DiffLine {
  readonly sign: string;
  readonly number: number;
  readonly text: string;
}

export type DiffPart = { readonly file: string } | { readonly note: string } | { readonly lines: DiffLine[] };

/** Lenient, since a diff may have been cut short: whatever is not understood is kept as a note. */
export function diffParts(diff: string): DiffPart[] {
  const parts: DiffPart[] = [];
  let [lines, before, after, removable, addable, oldName] = [[] as DiffLine[], 0, 0, 0, 0, ""];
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
  const isRepeat = (part: DiffPart, index: number): boolean =>
    "note" in part &&
    part.note.startsWith("diff --git") &&
    parts.slice(index + 1, index + 3).some((next) => "file" in next);
  return parts.filter((part, index) => !isRepeat(part, index));
}
