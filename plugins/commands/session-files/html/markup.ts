// The parts of the page. Nothing that comes in is trusted.
import hljs from "highlight.js/lib/common";
import { Marked } from "marked";
import { escape, safeMarkup } from "tenon/plugin-api/kit/safe-markup";
import type { ImageBlock } from "tenon/plugin-api/messages";

export const { code, markdown } = safeMarkup(new Marked(), hljs);

const DIFF_LINES: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" };

export function diff(text: string): string {
  const lines = text
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .trimEnd()
    .split("\n");
  const rows = lines.map((line) => `<span class="${DIFF_LINES[line.charAt(0)] ?? ""}">${escape(line)}\n</span>`);
  return `<pre class="diff"><code>${rows.join("")}</code></pre>`;
}

export function image({ mimeType, data }: ImageBlock): string {
  if (!/^image\/(png|jpeg|gif|webp|bmp)$/.test(mimeType)) return "<p>[An image]</p>";
  return `<img alt="An attached image" src="data:${mimeType};base64,${escape(data)}">`;
}
