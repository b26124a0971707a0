// Draws plugins' views. The only HTML that is ever set is what `safeMarkup` made.
import hljs from "highlight.js/lib/common";
import { Marked } from "marked";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { diffParts, type DiffLine } from "tenon/plugin-api/kit/diff-parts";
import { MAX_STYLED, safeMarkup } from "tenon/plugin-api/kit/safe-markup";
import type { ListItem, View } from "tenon/plugin-api/views";
import { copy } from "./conversation.ts";
import { Icon, IconButton, type IconName } from "./parts.tsx";

const marked = new Marked();
const { highlight, markdown } = safeMarkup(marked, hljs);

const DIFF_LINES = 120;
const SHADES: Readonly<Record<string, string>> = { "+": "added", "-": "removed" };
const MARKS: Readonly<Record<NonNullable<ListItem["mark"]>, IconName>> = {
  todo: "circle",
  doing: "busy",
  done: "check",
  failed: "close",
};

export const extensionOf = (path: string): string => /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "";

function Highlighted({ text, language }: { text: string; language?: string | undefined }): VNode {
  return <code dangerouslySetInnerHTML={useMemo(() => ({ __html: highlight(text, language) }), [text, language])} />;
}

export const Code = ({ text, language }: { text: string; language?: string | undefined }): VNode => (
  <div class="code">
    <pre tabIndex={0}>
      <Highlighted text={text} language={language} />
    </pre>
    <IconButton icon="copy" label="Copy the code" onClick={() => copy(text)} />
  </div>
);

/** Safari gives a keyboard no way to scroll what cannot take the focus. */
const withFocus = (html: string): string => html.replace(/<(pre|table)>/g, '<$1 tabindex="0">');

function Prose({ source }: { source: string }): VNode {
  return (
    <div class="prose" dangerouslySetInnerHTML={useMemo(() => ({ __html: withFocus(markdown(source)) }), [source])} />
  );
}

/** Block by block, so that while text streams only its last block is drawn again. */
function blocksOf(text: string): VNode[] {
  try {
    if (text.length > MAX_STYLED) throw new RangeError();
    const tokens = new marked.Lexer(marked.defaults).blockTokens(text.replaceAll("\r\n", "\n"), []);
    const definitions = tokens.flatMap(({ type, raw }) => (type === "def" ? [raw] : [])).join("\n");
    return tokens
      .filter(({ type }) => type !== "space" && type !== "def")
      .map((token) =>
        token.type === "code" ? (
          <Code text={token.text} language={token.lang?.split(/\s/)[0]} />
        ) : (
          <Prose source={`${token.raw}\n\n${definitions}`} />
        ),
      );
  } catch {
    return [<div class="text">{text}</div>];
  }
}

export const Markdown = ({ text }: { text: string }): VNode => <div class="markdown">{blocksOf(text)}</div>;

const DiffRow = ({ line: { sign, number, text }, language }: { line: DiffLine; language: string }): VNode => (
  <div class={`line ${SHADES[sign] ?? ""}`}>
    <span class="number">{number}</span>
    <span class="sign">{sign}</span>
    <Highlighted text={text} language={language} />
  </div>
);

/** `named` is a heading that is already in sight, whose file is not named again. */
function diffRows(text: string, named: string): VNode[] {
  let language = "";
  return diffParts(text).flatMap((part, at, parts) => {
    if ("note" in part) return [<div class="gap">{part.note}</div>];
    if ("file" in part) {
      language = extensionOf(part.file);
      return at === 0 && named.includes(part.file) ? [] : [<div class="file">{part.file}</div>];
    }
    const gap = "lines" in (parts[at - 1] ?? {}) ? [<div class="gap">⋯</div>] : [];
    return [...gap, ...part.lines.map((line) => <DiffRow line={line} language={language} />)];
  });
}

function Diff({ text, named }: { text: string; named: string }): VNode {
  const [limit, setLimit] = useState(DIFF_LINES);
  const rows = useMemo(() => diffRows(text, named), [text, named]);
  return (
    <div class="diff">
      {rows.slice(0, limit)}
      {rows.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 20)}>
          Show {rows.length - limit} more lines
        </button>
      )}
    </div>
  );
}

const Table = ({ head, rows }: Omit<Extract<View, { type: "table" }>, "type">): VNode => (
  <div class="table" tabIndex={0}>
    <table>
      {head && (
        <thead>
          <tr>
            {head.map((cell) => (
              <th>{cell}</th>
            ))}
          </tr>
        </thead>
      )}
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.map((cell) => (
              <td>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

export function Viewed({ view, named = "" }: { view: View | undefined; named?: string }): VNode | null {
  if (!view) return null;
  if (typeof view === "string") return <div class="text">{view.trimEnd()}</div>;
  switch (view.type) {
    case "text":
      return <div class={`text ${view.tone ?? ""}`}>{view.text.trimEnd()}</div>;
    case "markdown":
      return <Markdown text={view.text} />;
    case "code":
      return <Code text={view.text} language={view.language} />;
    case "diff":
      return <Diff text={view.text} named={named} />;
    case "table":
      return <Table {...view} />;
    case "list":
      return (
        <ul class="list">
          {view.items.map(({ text, mark, depth = 0 }) => (
            <li class={mark} style={{ marginLeft: `${depth * 1.2}em` }}>
              {mark ? <Icon name={MARKS[mark]} label={mark} /> : "•"} {text}
            </li>
          ))}
        </ul>
      );
    default:
      return (
        <div class="group">
          {view.title && <h2>{view.title}</h2>}
          {view.children.map((child) => (
            <Viewed view={child} />
          ))}
        </div>
      );
  }
}
