// One page with no script, which may load nothing: so even a slip in escaping could run nothing.
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { escape } from "tenon/plugin-api/kit/safe-markup";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import { addUsage, NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { StoredSession } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";
import { renderEntry } from "./entries.ts";
import { STYLE } from "./style.ts";

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/** Highlighting makes text five times as large, so past this many characters, calls and results are plain. */
const MAX_HIGHLIGHTED = 2_000_000;

const promptIn = (entry: Entry): string | undefined =>
  entry.type === "message" && entry.message.role === "user" ? textOf(entry.message.content) : undefined;

/** Draws the path to the head, with every other branch folded in where it leaves. */
class Tree {
  readonly outline: string[] = [];
  readonly #children = new Map<string | null, Entry[]>();
  readonly #labels = new Map<string, string | undefined>();
  readonly #onPath: ReadonlySet<Entry>;
  #highlighted = 0;

  constructor({ entries, headId }: StoredSession) {
    this.#onPath = new Set(pathTo(entries, headId));
    for (const entry of entries) {
      const siblings = this.#children.get(entry.parentId) ?? [];
      siblings.push(entry);
      this.#children.set(entry.parentId, siblings);
      if (entry.type === "label") this.#labels.set(entry.targetId, entry.label);
    }
  }

  render(): string {
    return this.#chain(
      this.#descend(null, (children) => children.find((child) => this.#onPath.has(child))),
      null,
      0,
    );
  }

  #descend(from: string | null, next: (children: Entry[]) => Entry | undefined): Entry[] {
    const chain: Entry[] = [];
    for (let at = next(this.#children.get(from) ?? []); at; at = next(this.#children.get(at.id) ?? [])) chain.push(at);
    return chain;
  }

  /** `root` is `null` for the main chain, before which other roots may stand. */
  #chain(chain: readonly Entry[], root: null | undefined, depth: number): string {
    const results = new Map(
      chain.flatMap((entry) =>
        entry.type === "message" && entry.message.role === "toolResult"
          ? [[entry.message.toolCallId, entry.message]]
          : [],
      ),
    );
    const parts = root === null ? [this.#branches(null, chain[0], depth)] : [];
    for (const [index, entry] of chain.entries()) {
      parts.push(
        this.#anchor(entry, depth),
        renderEntry(entry, {
          resultOf: ({ id }) => results.get(id),
          mayHighlight: (length) => (this.#highlighted += length) <= MAX_HIGHLIGHTED,
        }),
      );
      parts.push(this.#branches(entry.id, chain[index + 1], depth));
    }
    return parts.join("");
  }

  #branches(parentId: string | null, followed: Entry | undefined, depth: number): string {
    const others = (this.#children.get(parentId) ?? []).filter((child) => child !== followed);
    const folded = others.map((first) => {
      const chain = [first, ...this.#descend(first.id, (children) => children.at(-1))];
      const body = this.#chain(chain, undefined, depth + 1);
      const title = escape(oneLine(chain.map(promptIn).find(Boolean) ?? "", 80));
      return body && `<details class="branch"><summary><b>Another branch</b> ${title}</summary>${body}</details>`;
    });
    return folded.join("");
  }

  #anchor(entry: Entry, depth: number): string {
    const [prompt, label] = [promptIn(entry), this.#labels.get(entry.id)];
    if (prompt === undefined && !label) return "";
    const [id, mark] = [`at-${this.outline.length}`, label ? `<mark>${escape(label)}</mark> ` : ""];
    const style = depth > 0 ? ` class="side" style="margin-left:${Math.min(depth, 6)}rem"` : "";
    this.outline.push(`<a href="#${id}"${style}>${mark}${escape(oneLine(prompt ?? "", 80))}</a>`);
    return `<div id="${id}">${mark}</div>`;
  }
}

function factsOf({ info, entries }: StoredSession): string[] {
  const replies = entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "assistant" ? [entry.message.usage] : [],
  );
  const { totalTokens, cost } = replies.reduce(addUsage, NO_USAGE);
  const used = [`${replies.length} replies`, `${totalTokens.toLocaleString("en")} tokens`, `$${cost.total.toFixed(2)}`];
  return [localTime(info.createdAt), info.cwd, ...used];
}

export function renderPage(session: StoredSession): string {
  const { info, entries } = session;
  const title = escape(info.name ?? oneLine(entries.map(promptIn).find(Boolean) ?? info.id, 80));
  const tree = new Tree(session);
  const conversation = tree.render();
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
<nav aria-label="Prompts">${tree.outline.join("\n")}</nav>
<main>
<header><h1>${title}</h1><p class="note">${factsOf(session).map(escape).join(" &middot; ")}</p></header>
${conversation}
</main>
</html>
`;
}
