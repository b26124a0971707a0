// Full-text search on SQLite's FTS5: whole words, whatever their case and width, and substrings in scripts without spaces.

/** For `CREATE VIRTUAL TABLE ... USING fts5(text, ${TOKENIZE})`. */
export const TOKENIZE = `tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M*'"`;

/** Each such letter is indexed as a word, which makes a substring a phrase. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc]/gu;
const WORD = /[\p{L}\p{N}\p{M}]+/gu;

const folded = (text: string): string => text.normalize("NFKC").toLowerCase();

/** What to put in the table in place of `text`. Keep the original elsewhere. */
export const indexedText = (text: string): string => folded(text).replace(UNSPACED, " $& ");

/** The words of each term. A term is what stands in quotes, or between spaces. */
function termsOf(query: string): string[][] {
  const terms = folded(query).match(/["\u201c][^"\u201c\u201d]*["\u201d]|[^\s"\u201c\u201d]+/g) ?? [];
  return terms.map((term) => indexedText(term).match(WORD) ?? []).filter((words) => words.length > 0);
}

/** The operand of `MATCH` for what a user typed, in which nothing is an operator. Nothing if it has no words. */
export function matchExpression(query: string, need: "all" | "any" = "all"): string | undefined {
  const phrases = new Set(termsOf(query).map((words) => `"${words.join(" ")}"`));
  return [...phrases].join(need === "all" ? " AND " : " OR ") || undefined;
}

function patternOf(words: readonly string[]): string {
  const start = /^[a-z\d]/.test(words[0] ?? "") ? "(?<![a-z\\d])" : "";
  const end = /[a-z\d]$/.test(words.at(-1) ?? "") ? "(?![a-z\\d])" : "";
  return start + words.join("[^\\p{L}\\p{N}]{0,20}") + end;
}

/** About `length` characters of `text` around the first term of `query` that it holds, on one line. */
export function passageOf(text: string, query: string, length = 200): string {
  const normal = text.normalize("NFKC");
  const at = normal.search(new RegExp(termsOf(query).map(patternOf).join("|"), "iu"));
  const source = normal.length === text.length ? text : normal;
  const start = Math.max(0, Math.min(at - Math.floor(length / 3), source.length - length));
  const middle = source
    .slice(start, start + length)
    .toWellFormed()
    .replace(/\s+/g, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${middle}${start + length < source.length ? "…" : ""}`;
}
