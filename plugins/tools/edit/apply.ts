import { diffArrays } from "diff";
import { distance } from "fastest-levenshtein";
import { countLines } from "tenon/plugin-api/kit/excerpt";
import { BOM, lineEndingOf } from "tenon/plugin-api/kit/file-text";
import { foldLineEnds, foldLoosely, type Fold, type Folded } from "./folding.ts";
import { keepSpelling } from "./spelling.ts";

export interface Edit {
  readonly oldText: string;
  readonly newText: string;
  readonly replaceAll?: boolean;
}

interface Edited {
  readonly text: string;
  readonly replaced: number;
}

interface Span {
  readonly start: number;
  readonly end: number;
}

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");
const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const lineAt = (source: string, offset: number): number => countLines(source.slice(0, offset + 1));

/** Applies every edit to the original text, or throws and applies none. */
export function applyEdits(source: string, edits: readonly Edit[]): Edited {
  if (!source.startsWith(BOM)) return applyToText(source, edits);
  // The mark stays, once, whether or not an edit quotes it.
  const bare = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);
  const bareEdits = edits.map((edit) => ({ ...edit, oldText: bare(edit.oldText), newText: bare(edit.newText) }));
  const { text, replaced } = applyToText(bare(source), bareEdits);
  return { text: BOM + text, replaced };
}

function applyToText(source: string, edits: readonly Edit[]): Edited {
  const search = searcherOf(source);
  const ending = lineEndingOf(source);
  const changes = edits
    .flatMap((edit, index) => {
      const name = edits.length > 1 ? `edits[${index}].oldText` : "oldText";
      const rewrite = rewriterOf(edit, ending);
      return locate(source, edit, name, search(edit)).map(({ start, end }) => ({ start, end, rewrite, name }));
    })
    .toSorted((a, b) => a.start - b.start);

  let [text, position] = ["", 0];
  for (const [index, { start, end, rewrite, name }] of changes.entries()) {
    if (start < position) throw new Error(`${changes[index - 1]?.name} and ${name} overlap. Merge them into one edit.`);
    text += source.slice(position, start) + rewrite(source.slice(start, end));
    position = end;
  }
  text += source.slice(position);
  if (text === source) throw new Error("The edit would change nothing: the file already reads as newText does.");
  return { text, replaced: changes.length };
}

/** An exact match always wins; the loose search runs only when there is none. */
function searcherOf(source: string): (edit: Edit) => Span[] {
  const folded = new Map<Fold, Folded>();
  const find = (fold: Fold, { oldText, replaceAll }: Edit): Span[] => {
    const haystack = folded.get(fold) ?? fold(source);
    folded.set(fold, haystack);
    return occurrences(haystack, fold(oldText).text, replaceAll === true);
  };
  return (edit) => {
    const exact = find(foldLineEnds, edit);
    return exact.length > 0 || edit.oldText.trim() === "" ? exact : find(foldLoosely, edit);
  };
}

/** Overlapping matches count too, since they make a single edit ambiguous. */
function occurrences(haystack: Folded, needle: string, disjoint: boolean): Span[] {
  const spans: Span[] = [];
  const step = disjoint ? needle.length : 1;
  for (let at = needle ? haystack.text.indexOf(needle) : -1; at >= 0; at = haystack.text.indexOf(needle, at + step)) {
    const [start, end] = [haystack.sourceOffset(at), haystack.sourceOffset(at + needle.length)];
    if (start !== undefined && end !== undefined) spans.push({ start, end });
    if (!disjoint && spans.length >= 100) break;
  }
  return spans;
}

function locate(source: string, { oldText, replaceAll }: Edit, name: string, spans: Span[]): Span[] {
  if (oldText === "") throw new Error(`${name} is empty. To replace a whole file, use write.`);
  if (spans.length === 0) throw new Error(`${name} was not found.${nearestLines(source, oldText)}`);
  if (spans.length === 1 || replaceAll) return spans;
  const lines = spans.slice(0, 8).map(({ start }) => lineAt(source, start));
  const count = spans.length >= 100 ? "100 or more" : spans.length;
  throw new Error(
    `${name} was found ${count} times (lines ${lines.join(", ")}). Include more of the text around it, or set replaceAll.`,
  );
}

/** Lines that the edit only quotes keep their bytes, whatever the match overlooked in them. */
function rewriterOf({ oldText, newText }: Edit, fileEnding: string): (original: string) => string {
  const [before, after] = [linesOf(toLf(oldText)), linesOf(toLf(newText))];
  const whole = [{ value: after, added: true, removed: false }];
  const steps = diffArrays(before, after, { maxEditLength: 500 }) ?? whole;
  return (original) => {
    const raw = linesOf(original);
    const ending = raw[0]?.endsWith("\n") ? lineEndingOf(raw[0]) : fileEnding;
    let position = 0;
    return steps
      .map(({ value, added, removed }, index) => {
        if (added) {
          const gone = steps[index - 1]?.removed ? (steps[index - 1]?.value ?? []) : [];
          return replacing(raw.slice(position - gone.length, position), gone, value).replaceAll("\n", ending);
        }
        position += value.length;
        return removed ? "" : raw.slice(position - value.length, position).join("");
      })
      .join("");
  };
}

/** The new lines, each set against the line that it replaces if their numbers allow. */
function replacing(raw: readonly string[], before: readonly string[], after: readonly string[]): string {
  if (before.length !== after.length) return keepSpelling(toLf(raw.join("")), before.join(""), after.join(""));
  return after.map((line, index) => keepSpelling(toLf(raw[index] ?? ""), before[index] ?? "", line)).join("");
}

/** Shows the part of the file that is most like the text that was not found. */
function nearestLines(source: string, oldText: string): string {
  const wanted = toLf(oldText).split("\n");
  const key = (line: string): string => line.trim().slice(0, 200);
  const anchor = wanted.reduce((best, line) => (key(line).length > key(best).length ? line : best), "");
  const lines = toLf(source).split("\n");
  let best = { index: -1, edits: key(anchor).length / 2 };
  for (const [index, line] of lines.entries()) {
    if (Math.abs(key(line).length - key(anchor).length) >= best.edits) continue;
    const edits = distance(key(line), key(anchor));
    if (edits < best.edits) best = { index, edits };
  }
  if (best.index < 0) return " Read the file again, and copy the text exactly.";
  const first = Math.max(0, best.index - Math.min(wanted.indexOf(anchor), 8));
  const shown = lines.slice(first, first + Math.min(wanted.length + 1, 16)).map((line) => line.slice(0, 300));
  return ` Copy the text exactly. The nearest text starts at line ${first + 1}:\n${shown.join("\n")}`;
}
