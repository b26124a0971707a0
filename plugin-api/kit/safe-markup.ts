// Text to HTML. Nothing that comes in is trusted, and all that goes out is safe to put in a page.
import type { Marked } from "marked";

/** Beyond this, highlighting and Markdown would be slow, and the text is shown plain. */
export const MAX_STYLED = 100_000;

export const escape = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

const link = (href: string, inner: string): string =>
  /^(https?|mailto):/i.test(href) ? `<a href="${escape(href)}" rel="noreferrer" target="_blank">${inner}</a>` : inner;

interface Highlighter {
  getLanguage(name: string): unknown;
  highlight(text: string, options: { language: string }): { value: string };
}

interface Markup {
  /** With no element around it. */
  readonly highlight: (text: string, language?: string) => string;
  readonly code: (text: string, language?: string) => string;
  /** HTML in it stays text, and an image becomes a link. */
  readonly markdown: (text: string) => string;
}

/** Sets `marked` up. The caller brings it and highlight.js, so that they stay in the caller's bundle. */
export function safeMarkup(marked: Marked, hljs: Highlighter): Markup {
  const highlight = (text: string, language = ""): string =>
    text.length <= MAX_STYLED && hljs.getLanguage(language) ? hljs.highlight(text, { language }).value : escape(text);
  const code = (text: string, language?: string): string => `<pre><code>${highlight(text, language)}</code></pre>`;
  marked.use({
    // Without these two, HTML is no syntax at all, so it is escaped like any other text.
    tokenizer: { html: () => undefined, tag: () => undefined },
    renderer: {
      code: ({ text, lang }) => code(text, lang?.split(/\s/)[0]),
      checkbox: ({ checked }) => (checked ? "\u2611" : "\u2610"),
      image: ({ href, text }) => link(href, escape(text || href)),
      link({ href, tokens }) {
        return link(href, this.parser.parseInline(tokens));
      },
    },
  });
  function markdown(text: string): string {
    try {
      return text.length <= MAX_STYLED ? marked.parse(text, { async: false }) : code(text);
    } catch {
      // Thousands of nested quotes or lists overflow the parser's stack.
      return code(text);
    }
  }
  return { highlight, code, markdown };
}
