import type { Outlet } from "tenon/plugin-api/channels";

/** The longest start of `text` within `limit`, ending at a paragraph, a line or a word if one is near. */
function startOf(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const start = text.slice(0, limit).replace(/[\ud800-\udbff]$/u, "");
  const ends = ["\n\n", "\n", " "].map((gap) => start.lastIndexOf(gap) + gap.length);
  return start.slice(
    0,
    ends.find((end) => end > limit / 2),
  );
}

/** A text as escaped messages that each fit the service. Services refuse blank ones, so those are left out. */
export function split(text: string, outlet: Pick<Outlet, "maxLength" | "escape">): string[] {
  const { maxLength = Infinity, escape = String } = outlet;
  const messages: string[] = [];
  for (let rest = text; rest !== "";) {
    let piece = startOf(rest, maxLength);
    while (escape(piece).length > maxLength) piece = startOf(piece, Math.floor(piece.length * 0.9));
    if (piece.trim()) messages.push(escape(piece));
    rest = rest.slice(Math.max(1, piece.length));
  }
  return messages;
}
