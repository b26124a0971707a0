/** Both are under the executor's limits, so that it never cuts a page again. */
const [PAGE_BYTES, PAGE_LINES] = [40_000, 1900];

/** The part of a long text that starts at a character's `offset`, with a last line on how to get the next. */
export function pageOf(text: string, offset = 0): string {
  if (offset > 0 && offset >= text.length) throw new Error(`There are only ${text.length} characters.`);
  const { read } = new TextEncoder().encodeInto(text.slice(offset), new Uint8Array(PAGE_BYTES));
  let page = text
    .slice(offset, offset + read)
    .split("\n", PAGE_LINES)
    .join("\n");
  if (offset + page.length === text.length) return page;
  const lineEnd = page.lastIndexOf("\n") + 1;
  if (lineEnd > page.length / 2) page = page.slice(0, lineEnd);
  const end = offset + page.length;
  return `${page}\n[Characters ${offset} to ${end} of ${text.length}. For more, call again with offset ${end}.]`;
}
