// Text to HTML. Nothing that comes in is trusted, and all that goes out is safe to put in the page.
import hljs from "highlight.js/lib/common";
import { Marked } from "marked";
import type { ImageBlock } from "tenon/plugin-api/messages";

/** Beyond this, highlighting and Markdown would be slow, and the text is shown plain. */
const MAX_STYLED = 100_000;

export const escape = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

export function code(text: string, language = ""): string {
  const canStyle = text.length <= MAX_STYLED && hljs.getLanguage(language);
  return `<pre><code>${canStyle ? hljs.highlight(text, { language }).value : escape(text)}</code></pre>`;
}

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

const link = (href: string, inner: string): string =>
  /^(https?|mailto):/i.test(href) ? `<a href="${escape(href)}" rel="noreferrer">${inner}</a>` : inner;

const marked = new Marked({
  // Without these two, HTML is no syntax at all, so it is escaped like any other text.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    code: ({ text, lang }) => code(text, lang?.split(/\s/)[0]),
    image: ({ href, text }) => link(href, escape(text || href)),
    link({ href, tokens }) {
      return link(href, this.parser.parseInline(tokens));
    },
  },
});

export function markdown(text: string): string {
  try {
    return text.length <= MAX_STYLED ? marked.parse(text, { async: false }) : code(text);
  } catch {
    // Thousands of nested quotes or lists overflow the parser's stack.
    return code(text);
  }
}
