import { Box } from "ink";
import type { ReactElement } from "react";
import type { Question } from "tenon/plugin-api/ui";
import { Hints, Rows } from "../dock/parts.tsx";
import type { Look } from "../draw/look.ts";
import { band, cleanVisibly, hang, wrap } from "../draw/rows.ts";
import { viewRows } from "../draw/views.ts";
import type { Typing } from "../terminal/input.ts";
import type { Dialog, DialogContext } from "./queue.ts";

/** A question takes no answer until it has been in sight this long, and the user has stopped typing for this long. */
const [SEEN_MS, PAUSED_MS] = [250, 1000];

/** A question with a few options, under the whole of what is being decided. */
export class Select implements Dialog {
  readonly title: string;
  readonly #question: Question;
  readonly #context: DialogContext<string>;
  #selected = 0;
  #top = 0;
  #page = { rows: 1, isPartial: false };
  #wait: NodeJS.Timeout | undefined;
  #drawn: { readonly look: Look; readonly view: string[]; readonly detail: string[] } | undefined;

  /** `quietMs` is how long ago the user last typed into the draft. */
  constructor(question: Question, context: DialogContext<string>, quietMs: number) {
    this.title = question.title;
    this.#question = question;
    this.#context = context;
    this.#holdOff(Math.max(SEEN_MS, PAUSED_MS - quietMs));
  }

  handle(event: Typing): boolean {
    const { keymap, answer } = this.#context;
    const { options } = this.#question;
    const is = keymap.is.bind(keymap, event.type === "key" ? event.key : "");
    const numbered = event.type === "key" && !this.#wait ? Number(event.text) - 1 : -1;
    if (is("tui.editor.cursorUp", "tui.editor.cursorDown")) {
      this.#selected = (this.#selected + (is("tui.editor.cursorUp") ? -1 : 1) + options.length) % options.length;
    } else if (is("tui.altScreen.pageUp", "tui.altScreen.pageDown"))
      return this.scroll(this.#page.rows * (is("tui.altScreen.pageUp") ? -1 : 1));
    else if (options[numbered] !== undefined) this.#selected = numbered;
    else if (is("tui.input.submit")) {
      if (!this.#wait) answer(options[this.#selected] ?? "");
    } else {
      if (event.type === "paste" || event.text) this.#holdOff(PAUSED_MS);
      return false;
    }
    return true;
  }

  scroll(rows: number): boolean {
    this.#top = Math.max(0, this.#top + rows);
    return this.#page.isPartial;
  }

  draw(look: Look, height: number): ReactElement {
    const { paint, width } = look;
    const title = wrap(paint.accent(paint.bold(cleanVisibly(this.title))), width);
    const options = this.#optionRows(look, Math.max(1, height >> 1));
    const { view, detail } = this.#content(look);
    const room = height - options.length - 3;
    // A short title and reason stay in sight while the rest scrolls.
    const [head, foot] = [title.length <= 2 ? title : [], detail.length <= room / 3 ? detail : []];
    const all = [...(head === title ? [] : title), ...view, ...(foot === detail ? [] : detail)];
    const fits = all.length <= room - head.length - foot.length;
    const rows = fits ? all.length : Math.max(1, room - head.length - foot.length - 1);
    this.#page = { rows, isPartial: !fits };
    this.#top = Math.min(this.#top, Math.max(0, all.length - rows));
    const { keymap } = this.#context;
    const position = `Lines ${this.#top + 1}-${this.#top + rows} of ${all.length}: ${keymap.label("tui.altScreen.pageDown")} and ${keymap.label("tui.altScreen.pageUp")} scroll`;
    const answers = [
      ["↑↓", "choose"],
      [keymap.label("tui.input.submit"), "confirm"],
    ] as const;
    return (
      <>
        <Rows
          rows={[
            ...head,
            ...all.slice(this.#top, this.#top + rows),
            ...(fits ? [] : [paint.warning(position)]),
            ...foot,
          ]}
        />
        <Box marginY={1}>
          <Rows rows={options} />
        </Box>
        <Hints hints={[...(this.#wait ? [] : answers), [keymap.label("app.interrupt"), "dismiss"]]} look={look} />
      </>
    );
  }

  #optionRows({ paint, width }: Look, height: number): string[] {
    const drawn = this.#question.options.map((option, index) => {
      const rows = hang(wrap(cleanVisibly(option), width - 6), `${index + 1}. `);
      if (index !== this.#selected) return hang(rows, "  ");
      return hang(rows, "❯ ").map((row) =>
        this.#wait ? paint.muted(row) : band(paint.accent(paint.bold(row)), width, paint.selectedBg),
      );
    });
    const [start, end] = [
      drawn.slice(0, this.#selected).flat().length,
      drawn.slice(0, this.#selected + 1).flat().length,
    ];
    const top = Math.min(start, Math.max(0, end - height));
    return drawn.flat().slice(top, top + height);
  }

  #content(look: Look): { readonly view: string[]; readonly detail: string[] } {
    if (this.#drawn?.look.width === look.width && this.#drawn.look.paint === look.paint) return this.#drawn;
    const { view, detail } = this.#question;
    const { misses } = look.assets;
    const exact = { ...look, clean: cleanVisibly };
    const drawn = {
      look,
      view: view ? viewRows(view, exact) : [],
      detail: detail ? [...(view ? [""] : []), ...viewRows(detail, exact)] : [],
    };
    if (look.assets.misses === misses) this.#drawn = drawn;
    return drawn;
  }

  #holdOff(ms: number): void {
    clearTimeout(this.#wait);
    // The second timer lets keys that came during a busy spell be read first.
    const arm = (): void => {
      this.#wait = undefined;
      this.#context.redraw();
    };
    this.#wait = setTimeout(() => (this.#wait = setTimeout(arm, 5)), ms);
  }
}
