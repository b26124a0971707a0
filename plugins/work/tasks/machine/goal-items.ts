// Cuts a goal into items, so that each requirement is in exactly one.

const ENTRY = /^( {0,3})(?:[-*+]\s|[•・]|\d{1,3}[.)]\s)/;
const FENCE = /^\s*(?:(?:[-*+]|\d{1,3}[.)])\s+)?(`{3,}(?!.*`)|~{3,})/;
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs|cf))[.!?]["')\]]*\s+|[。！？]+[」』）]*\s*/g;
const MEMBER = /\((\d{1,2})\)|[①-⑳]/g;

interface Block {
  readonly kind: "entry" | "prose" | "code";
  text: string;
}

/** An entry takes its indented lines, those that run on without a gap, and any code block that follows it. */
function blocksOf(goal: string): Block[] {
  const blocks: Block[] = [];
  let [fence, afterGap, indent] = ["", false, 0];
  for (const line of goal.split(/\r?\n/)) {
    const last = blocks.at(-1);
    const [mark = "", entryIndent] = [FENCE.exec(line)?.[1], ENTRY.exec(line)?.[1]?.length];
    const isInside = last?.kind === "entry";
    const isEntry = !fence && entryIndent !== undefined && !(isInside && entryIndent > indent);
    const hangs = isInside && (!afterGap || /^\s/.test(line) || mark !== "");
    if (isEntry) {
      blocks.push({ kind: "entry", text: line });
      indent = entryIndent;
    } else if (last && (fence || hangs || line.trim() === "" || (last.kind === "prose" && !afterGap && !mark))) {
      last.text += `\n${line}`;
    } else blocks.push({ kind: mark ? "code" : "prose", text: line });
    fence = fence ? (line.trim().startsWith(fence) ? "" : fence) : mark;
    afterGap = line.trim() === "";
  }
  return blocks;
}

/** Where the members of each series begin. One counts up from 1, and opens a line or a sentence. */
function seriesIn(text: string, sentences: ReadonlySet<number>): number[][] {
  const all: number[][] = [];
  for (const { 0: mark, 1: digits, index } of text.matchAll(MEMBER)) {
    const number = digits ? Number(digits) : mark.charCodeAt(0) - "①".charCodeAt(0) + 1;
    const opens = sentences.has(index) || /(^|\n)\s*$/.test(text.slice(Math.max(0, index - 80), index));
    if (number === 1 && opens) all.push([index]);
    else if (number === (all.at(-1)?.length ?? -2) + 1) all.at(-1)?.push(index);
  }
  return all.filter((members) => members.length > 1);
}

function cutProse(text: string): string[] {
  const masked = text.replace(/`[^`\n]+`/g, (code) => "x".repeat(code.length));
  const sentences = [...masked.matchAll(SENTENCE_END)].map((end) => end.index + end[0].length);
  const series = seriesIn(masked, new Set(sentences));
  const inSeries = new Uint8Array(text.length);
  for (const members of series) inSeries.fill(1, Math.min(...members), Math.max(...members));
  const cuts = [...new Set([0, ...series.flat(), ...sentences.filter((at) => !inSeries[at])])].toSorted(
    (a, b) => a - b,
  );
  return cuts.map((at, index) => text.slice(at, cuts[index + 1]));
}

export function goalItems(goal: string): string[] {
  const items: string[] = [];
  for (const { kind, text } of blocksOf(goal)) {
    // A code block belongs to the sentence that introduces it.
    if (kind === "code") items.push(`${items.pop()?.trimEnd() ?? ""}\n${text}`);
    else items.push(...(kind === "entry" ? [text] : cutProse(text)).filter((item) => item.trim() !== ""));
  }
  return items.map((item) => item.trim());
}
