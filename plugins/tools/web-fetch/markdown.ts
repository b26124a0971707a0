import Turndown from "turndown";

const UNREAD = new Set(["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE", "SVG", "IFRAME", "NAV"]);

/** Turndown's own table plugins take minutes over a few thousand rows. */
function tables(turndown: Turndown): void {
  turndown
    .addRule("cell", {
      filter: ["th", "td"],
      replacement: (content) => ` ${content.trim().replace(/\n+/g, " ").replaceAll("|", "\\|")} |`,
    })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (rows) => rows })
    .addRule("table", {
      filter: "table",
      replacement(content) {
        const withRule = (head: string): string => `${head}\n|${" --- |".repeat(head.split(" |").length - 1)}`;
        return `\n\n${content.trim().replace(/^\|.*/m, withRule)}\n\n`;
      },
    });
}

/** Turndown fences only `<pre><code>`, and would escape the text of any other `<pre>`. */
function codeBlock(node: HTMLElement): string {
  const code = node.textContent.trimEnd();
  const language =
    /\blang(?:uage)?-([\w+-]+)/.exec(`${node.className} ${node.firstElementChild?.className}`)?.[1] ?? "";
  const fence = "`".repeat((code.match(/`{3,}/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
}

/** Links are made absolute, so that the model can follow them. */
export function markdownOf(html: string, url: URL): string {
  let base = url;
  const target = (node: HTMLElement, attribute: string): URL | undefined => {
    const given = node.getAttribute(attribute);
    const parsed = given && URL.canParse(given, base.href) ? new URL(given, base) : undefined;
    return parsed && /^(https?|mailto):$/.test(parsed.protocol) ? parsed : undefined;
  };
  const link = (label: string, to: URL | undefined): string =>
    to && label ? `[${label}](${to.href.replace(/[()]/g, "\\$&")})` : label;

  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
    .use(tables)
    .addRule("preformatted", { filter: "pre", replacement: (_content, node) => codeBlock(node) })
    .addRule("unread", { filter: (node) => UNREAD.has(node.nodeName.toUpperCase()), replacement: () => "" })
    .addRule("title", { filter: "title", replacement: (title) => `Title: ${title}\n\n` })
    .addRule("base", {
      filter: "base",
      replacement(_content, node) {
        base = target(node, "href") ?? base;
        return "";
      },
    })
    .addRule("link", { filter: "a", replacement: (label, node) => link(label.trim(), target(node, "href")) })
    .addRule("image", {
      filter: "img",
      replacement(_content, node) {
        const alt = node.getAttribute("alt");
        return alt ? link(`Image: ${alt}`, target(node, "src")) : "";
      },
    })
    .turndown(html);
}
