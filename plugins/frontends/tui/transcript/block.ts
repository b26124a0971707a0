import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { noticeView } from "tenon/plugin-api/kit/rendering";
import { textOf } from "tenon/plugin-api/kit/text";
import type { CustomMessage, UserMessage } from "tenon/plugin-api/messages";
import { NoticeRenderers, type View } from "tenon/plugin-api/views";
import { narrower, RowCache, type Look } from "../draw/look.ts";
import { markdownRows } from "../draw/markdown.ts";
import { band, clip, hang, plural, singleRow, wrap } from "../draw/rows.ts";
import { viewRows } from "../draw/views.ts";

/** One piece of the transcript. It is drawn only when it comes into sight, and then once for each look. */
export abstract class Block {
  /** Whether it may still change. */
  isLive = false;
  readonly #cache = new RowCache();

  /** All that it says, to tell quickly whether a search needs its rows. */
  abstract get text(): string;

  /** Whether its last rows can go to the scrollback. */
  get isSettled(): boolean {
    return !this.isLive && this.#cache.isFilled;
  }

  rows(look: Look): readonly string[] {
    return this.#cache.rows(look, () => this.draw(look));
  }

  protected changed(): void {
    this.#cache.clear();
  }

  protected abstract draw(look: Look): readonly string[];
}

const inset = (look: Look): Look => narrower(look, 3);
const indented = (rows: readonly string[]): string[] => hang(rows, "  ");

/** Keeps the start and the end, where a command's verdict is. */
export function shortened(rows: readonly string[], head: number, tail: number, look: Look): readonly string[] {
  const hidden = rows.length - head - tail;
  if (look.details || hidden <= 1) return rows;
  const note = clip(look.paint.dim(`… ${hidden} more lines (${look.detailsKey})`), look.width);
  return [...rows.slice(0, head), note, ...rows.slice(rows.length - tail)];
}

/** Of a longer prompt only the ends are wrapped, unless details are shown. */
const LONG_PROMPT = 60_000;

export class Prompt extends Block {
  readonly #message: UserMessage;

  constructor(message: UserMessage) {
    super();
    this.#message = message;
  }

  get text(): string {
    const whole = textOf(this.#message.content);
    const typed = withoutAttachments(whole);
    const hasImages = this.#message.content.some(({ type }) => type === "image");
    return typed.trim() ? typed : hasImages ? "[image]" : whole;
  }

  protected draw(look: Look): string[] {
    const { paint, width } = look;
    const { text } = this;
    const gist =
      look.details || text.length <= LONG_PROMPT
        ? text
        : `${text.slice(0, LONG_PROMPT / 2)}\n…\n${text.slice(-LONG_PROMPT / 2)}`;
    const rows = shortened(wrap(look.clean(gist).trimEnd(), width - 3), 8, 3, inset(look));
    return hang(rows, paint.bold(paint.accent("❯ "))).map((row) => band(row, width, paint.userMessageBg));
  }
}

/** Some whole blocks of Markdown or, while it is live, the last one so far. */
export class Prose extends Block {
  #source: string;
  readonly #drawnParts = new WeakMap<Look, Map<string, string[]>>();

  constructor(source: string) {
    super();
    this.#source = source;
  }

  get text(): string {
    return this.#source;
  }

  set text(source: string) {
    this.#source = source;
    this.changed();
  }

  finish(): void {
    this.isLive = false;
    this.changed();
  }

  protected draw(look: Look): readonly string[] {
    if (this.isLive && !this.#drawnParts.has(look)) this.#drawnParts.set(look, new Map());
    const drawnParts = this.isLive ? this.#drawnParts.get(look) : undefined;
    return indented(markdownRows(this.text, { ...inset(look), drawnParts }));
  }
}

/** How much of a thought is looked at for its latest line. */
const GLIMPSE = 400;

export class Thought extends Prose {
  protected override draw(look: Look): string[] {
    const { paint, width } = look;
    const style = (row: string): string => paint.italic(paint.thinkingText(row));
    if (!this.text.trim()) return [];
    if (look.thinking || look.details)
      return hang(wrap(look.clean(this.text).trim(), width - 3).map(style), paint.dim("∴ "));
    const glimpse = this.isLive
      ? this.text.slice(-GLIMPSE).trim().split("\n").at(-1)
      : this.text.slice(0, GLIMPSE).trim().split("\n")[0];
    return [
      clip(
        paint.dim(`∴ ${paint.italic(look.clean(look.thinkingLabel ?? glimpse ?? "").replaceAll("**", ""))}`),
        width - 1,
      ),
    ];
  }
}

/** What a plugin, or the UI itself, has to say. */
export class Note extends Block {
  readonly #view: View;
  readonly #command: string | undefined;

  /** `command` is the typed line that it answers. */
  constructor(view: View, command?: string) {
    super();
    this.#view = view;
    this.#command = command;
  }

  get text(): string {
    return (this.#command ?? "") + JSON.stringify(this.#view);
  }

  protected draw(look: Look): string[] {
    const { paint, width } = look;
    const heading = this.#command ? [clip(paint.dim("❯ ") + paint.accent(singleRow(this.#command)), width)] : [];
    return [...heading, ...indented(viewRows(this.#view, inset(look)))];
  }
}

/** A heading, with more under it among the details. */
export class Summary extends Block {
  readonly #heading: string;
  readonly text: string;

  constructor(heading: string, text: string) {
    super();
    this.#heading = heading;
    this.text = text;
  }

  protected draw(look: Look): string[] {
    const hint = look.details ? "" : ` (${plural(this.text.split("\n").length, "line")}, ${look.detailsKey})`;
    const heading = clip(look.paint.dim(`── ${this.#heading}${hint}`), look.width);
    return look.details ? [heading, ...indented(markdownRows(this.text, inset(look)))] : [heading];
  }
}

export class Notice extends Block {
  readonly #message: CustomMessage;

  constructor(message: CustomMessage) {
    super();
    this.#message = message;
  }

  get text(): string {
    return this.#message.content;
  }

  protected draw(look: Look): string[] {
    const view = noticeView(this.#message, look.assets.contribution(NoticeRenderers, this.#message.customType));
    return !view ? [] : hang(shortened(viewRows(view, inset(look)), 12, 0, inset(look)), look.paint.dim("◆ "));
  }
}
