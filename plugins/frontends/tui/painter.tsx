import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Labels } from "tenon/plugin-api/ui";
import { SearchBar } from "./dialogs/search-bar.tsx";
import { activityRow, SPIN_MS } from "./dock/activity.ts";
import { Dock, Pane } from "./dock/dock.tsx";
import { InkRegion } from "./dock/ink-region.ts";
import type { Look } from "./draw/look.ts";
import { paletteOf } from "./draw/palette.ts";
import { clean, clip, pad, plural, singleRow } from "./draw/rows.ts";
import type { Change, State } from "./state.ts";
import { FullScreen, InlineScreen, type Frame } from "./terminal/screens.ts";
import type { Tty } from "./terminal/tty.ts";
import { Viewport, type PlacedRow } from "./transcript/viewport.ts";

/** The least time between two frames that no key asked for. A costly frame is followed by a longer rest. */
const [FRAME_MS, REST_FACTOR] = [40, 6];
const [LOADING_MS, NEWEST_BLOCKS] = [150, 8];
/** On a narrower screen, panes go above the editor. */
const PANE_FROM_COLUMNS = 110;
const [MIN_PANE_COLUMNS, MIN_TRANSCRIPT_COLUMNS] = [24, 40];
const FOOTER_FROM_ROWS = 12;
/** Of a resumed session, only so many blocks are written to the scrollback. */
const MAX_PRINTED_BLOCKS = 300;

/** Turns the state into frames. Ink draws the dock and the pane when they change; the transcript's rows come from its blocks. */
export class Painter {
  /** The transcript's rows in the last fullscreen frame. */
  visible: readonly PlacedRow[] = [];
  readonly #state: State;
  readonly #tty: Tty;
  readonly #full: FullScreen;
  readonly #inline: InlineScreen;
  readonly #regions = { dock: new InkRegion(), pane: new InkRegion() };
  #looks: { readonly whole: Look; readonly transcript: Look; readonly pane: Look | undefined } | undefined;
  #viewport: Viewport | undefined;
  #dock: Frame | undefined;
  #pane: { readonly key: string; readonly rows: readonly string[] } | undefined;
  /** The share of the screen's width that the user has given the pane. */
  #paneShare: number | undefined;
  #wasFullscreen = false;
  #wasBusy = false;
  #busySince = 0;
  #timer: { readonly handle: NodeJS.Timeout; readonly at: number } | undefined;
  #restUntil = 0;
  #patientUntil: number | undefined;

  constructor(state: State, tty: Tty) {
    this.#state = state;
    this.#tty = tty;
    this.#full = new FullScreen(tty);
    this.#inline = new InlineScreen(tty);
  }

  get viewport(): Viewport {
    const { transcript } = this.#state;
    const look = this.#currentLooks().transcript;
    if (this.#viewport?.transcript !== transcript) this.#viewport = new Viewport(transcript, look);
    this.#viewport.look = look;
    return this.#viewport;
  }

  /** The regular mode shows details and searches on the alternate screen, since what it has printed cannot change. */
  get isFullscreen(): boolean {
    return this.#state.options.mode === "fullscreen" || this.#showsDetails;
  }

  get #showsDetails(): boolean {
    return this.#state.details || this.#state.dialogs.current instanceof SearchBar;
  }

  /** The column of the line between the transcript and the pane, if they are side by side. */
  get divider(): number | undefined {
    const { whole, pane } = this.#currentLooks();
    return pane && whole.width - pane.width;
  }

  moveDivider(column: number): void {
    this.#paneShare = 1 - column / this.#tty.columns;
    this.changed("look");
  }

  changed(what: Change): void {
    if (what === "look") this.#looks = undefined;
    if (what !== "transcript") this.#dock = undefined;
    this.#paintAt(this.#restUntil);
  }

  resized(): void {
    this.#full.forget();
    this.changed("look");
    this.paint();
  }

  paint(startedAt = performance.now()): void {
    clearTimeout(this.#timer?.handle);
    this.#timer = this.#patientUntil = undefined;
    if (!this.#tty.isHeld) return;
    const { isBusy, transcript, dialogs } = this.#state;
    if (isBusy !== this.#wasBusy) [this.#wasBusy, this.#busySince, this.#dock] = [isBusy, startedAt, undefined];
    transcript.settle();
    this.#switchScreen(this.isFullscreen);
    const looks = this.#currentLooks();
    const bottom = this.#bottom(looks.whole, looks.pane !== undefined);
    if (this.isFullscreen) this.#paintFull(bottom, looks.pane);
    else this.#paintInline(bottom, looks.transcript);
    const now = performance.now();
    this.#restUntil = now + Math.min(250, Math.max(FRAME_MS, REST_FACTOR * (now - startedAt)));
    if (isBusy && !dialogs.current) this.#paintAt(Math.max(this.#restUntil, now + SPIN_MS));
  }

  /** Takes the UI off the screen, before another program gets the terminal. */
  leave(): void {
    this.#switchScreen(false);
    this.#inline.erase();
  }

  /** What stays in the terminal after the UI has gone. */
  remains(): string[] {
    const { transcript, options } = this.#state;
    if (options.mode === "fullscreen" && options.exitOutput !== "transcript") return [];
    const look = { ...this.#currentLooks().whole, details: false };
    return [
      ...this.#skipOld(look),
      ...transcript.blocks.flatMap((_, index) => (index < transcript.printed ? [] : transcript.rowsAt(index, look))),
    ];
  }

  #paintAt(at: number): void {
    if (this.#timer && this.#timer.at <= at) return;
    clearTimeout(this.#timer?.handle);
    this.#timer = { at, handle: setTimeout(() => this.#paintWhenReady(), Math.max(0, at - performance.now())) };
  }

  /** Gives a renderer or the highlighter a moment to load, rather than flash a frame without it. */
  #paintWhenReady(): void {
    const { assets, transcript } = this.#state;
    const { misses } = assets;
    const now = performance.now();
    const { viewport } = this;
    this.#timer = undefined;
    transcript.settle();
    for (const block of transcript.blocks.slice(-NEWEST_BLOCKS)) block.rows(viewport.look);
    if (assets.misses === misses || now >= (this.#patientUntil ??= now + LOADING_MS)) this.paint(now);
    else this.#paintAt(this.#patientUntil);
  }

  #switchScreen(isFullscreen: boolean): void {
    if (isFullscreen === this.#wasFullscreen) return;
    if (isFullscreen) this.#inline.erase();
    this.#tty.setFullscreen(isFullscreen);
    this.#full.forget();
    this.#wasFullscreen = isFullscreen;
    this.#dock = undefined;
  }

  #currentLooks(): { readonly whole: Look; readonly transcript: Look; readonly pane: Look | undefined } {
    const { themes, background, assets, thinking, keymap, slots } = this.#state;
    const width = this.#tty.columns;
    const hasPane = this.isFullscreen && width >= PANE_FROM_COLUMNS && slots.has("pane");
    const details = this.#showsDetails;
    const known = this.#looks;
    const { thinking: thinkingLabel } = this.#labels;
    if (
      known?.whole.width === width &&
      known.whole.thinkingLabel === thinkingLabel &&
      known.whole.details === details &&
      hasPane === (known.pane !== undefined)
    )
      return known;
    const paint = paletteOf(themes.current(background));
    const whole: Look = {
      width,
      paint,
      assets,
      clean,
      details,
      thinking,
      thinkingLabel,
      detailsKey: keymap.label("app.tools.expand"),
    };
    const pane = hasPane ? { ...whole, width: paneWidth(width, this.#paneShare) } : undefined;
    this.#dock = undefined;
    return (this.#looks = { whole, pane, transcript: pane ? { ...whole, width: width - pane.width - 1 } : whole });
  }

  /** The row of activity, and the dock under it. It always leaves a row of the screen free. */
  #bottom(look: Look, hasPane: boolean): Frame {
    const height = Math.max(1, this.#tty.rows - 1);
    const dock = (this.#dock ??= this.#drawDock(look, hasPane, height - 2));
    const activity = clip(this.#activity(look), look.width);
    // A passing hint takes the blank row, so that the transcript stays where it is.
    const rows = [...(this.#state.isBusy && !this.#state.dialogs.current ? [""] : []), activity, ...dock.rows];
    const cut = Math.max(0, rows.length - height);
    const row = (dock.caret?.row ?? -Infinity) + rows.length - dock.rows.length - cut;
    return { rows: rows.slice(cut), caret: dock.caret && row >= 0 ? { row, column: dock.caret.column } : undefined };
  }

  #drawDock(look: Look, hasPane: boolean, height: number): Frame {
    const { composer, dialogs, slots, options, facts, isBusy, keymap, session } = this.#state;
    const jobs = session?.jobs.length ? [look.paint.accent(plural(session.jobs.length, "job"))] : [];
    const status = [...slots.draw("status", look).map(([first = ""]) => first), ...jobs];
    const above = [...(hasPane ? [] : slots.draw("pane", look)), ...slots.draw("above", look)].flat();
    const steering = `${keymap.label("tui.input.submit")} steers · ${keymap.label("app.message.followUp")} queues for later`;
    const dock = (
      <Dock
        look={look}
        height={height}
        composer={composer}
        placeholder={isBusy ? steering : "Ask for anything"}
        dialog={dialogs.current}
        above={[...above, ...this.#queuedRows(look)]}
        below={slots.draw("below", look).flat()}
        footer={options.footer && this.#tty.rows >= FOOTER_FROM_ROWS ? { facts, status } : undefined}
      />
    );
    return this.#regions.dock.draw(dock, look.width);
  }

  #queuedRows({ paint, width }: Look): string[] {
    const { steering, followUp } = this.#state.queued;
    const row = (when: string) => (text: string) =>
      clip(`${paint.accent(when)} ${paint.muted(singleRow(oneLine(withoutAttachments(text), width)))}`, width - 4);
    return [...steering.map(row("next:")), ...followUp.map(row("then:"))];
  }

  get #labels(): Labels {
    const entries = this.#state.session?.scope.list(Labels).values() ?? [];
    return Object.assign({}, ...[...entries].map(({ data }) => data));
  }

  #activity({ paint }: Look): string {
    const { hint, isBusy, dialogs, transcript, phase, keymap, details } = this.#state;
    if (hint) return `  ${paint.warning(hint)}`;
    if (dialogs.behind > 0) return `  ${paint.warning(`${plural(dialogs.behind, "question")} waiting behind this`)}`;
    if (dialogs.current) return "";
    const notes = [
      details ? `Showing details · ${keymap.label("app.tools.expand")} hides them` : "",
      this.isFullscreen && !this.viewport.isFollowing ? `↓ More below · ${keymap.label("tui.altScreen.bottom")}` : "",
    ]
      .filter(Boolean)
      .map((note) => `  ${paint.accent(note)}`)
      .join("");
    if (!isBusy) return notes;
    const running = [...new Set(transcript.running)].join(", ");
    const { working, spinner } = this.#labels;
    const doing = phase ?? working ?? (running ? `Running ${running}` : transcript.isThinking ? "Thinking" : "Working");
    return (
      activityRow(
        singleRow(doing),
        performance.now() - this.#busySince,
        keymap.label("app.interrupt"),
        paint,
        spinner?.map(singleRow),
      ) + notes
    );
  }

  #paintFull(bottom: Frame, paneLook: Look | undefined): void {
    const { viewport } = this;
    const {
      selection,
      dialogs: { current: dialog },
    } = this.#state;
    const height = (viewport.height = Math.max(1, this.#tty.rows - bottom.rows.length));
    this.visible = viewport.visible();
    const marked = this.visible.map((row) =>
      dialog instanceof SearchBar
        ? dialog.search.marked(row, viewport.look.paint)
        : (selection?.marked(row) ?? row.text),
    );
    const pane = paneLook && this.#paneRows(paneLook, height);
    const rows = Array.from({ length: height }, (_, index) =>
      pane ? pad(marked[index] ?? "", viewport.look.width + 1) + (pane[index] ?? "") : (marked[index] ?? ""),
    );
    this.#full.draw(under(rows, bottom));
  }

  #paneRows(look: Look, height: number): readonly string[] {
    const rows = this.#state.slots.draw("pane", look).flatMap((view, index) => (index > 0 ? ["", ...view] : view));
    const key = [height, look.width, look.paint.theme.border, ...rows].join("\n");
    if (this.#pane?.key !== key)
      this.#pane = {
        key,
        rows: this.#regions.pane.draw(<Pane rows={rows} height={height} look={look} />, look.width).rows,
      };
    return this.#pane.rows;
  }

  #paintInline(bottom: Frame, look: Look): void {
    const { transcript } = this.#state;
    const settled = [this.#skipOld(look)];
    const live: (readonly string[])[] = [];
    for (let index = transcript.printed; index < transcript.blocks.length; index++) {
      const rows = transcript.rowsAt(index, look);
      const isSettled = index === transcript.printed && transcript.blocks[index]?.isSettled;
      if (isSettled) transcript.printed++;
      (isSettled ? settled : live).push(rows);
    }
    const room = Math.max(0, this.#tty.rows - 1 - bottom.rows.length);
    this.#inline.draw(settled.flat(), under(room > 0 ? live.flat().slice(-room) : [], bottom));
  }

  #skipOld({ paint, width }: Look): readonly string[] {
    const { transcript } = this.#state;
    if (transcript.loaded - transcript.printed <= MAX_PRINTED_BLOCKS) return [];
    transcript.printed = transcript.loaded - MAX_PRINTED_BLOCKS;
    return ["", clip(paint.dim("… earlier messages are in the session's log"), width)];
  }
}

function paneWidth(columns: number, share: number | undefined): number {
  if (share === undefined) return Math.min(56, Math.floor(columns * 0.3));
  return Math.max(MIN_PANE_COLUMNS, Math.min(Math.round(columns * share), columns - MIN_TRANSCRIPT_COLUMNS - 1));
}

function under(rows: readonly string[], { rows: bottom, caret }: Frame): Frame {
  return { rows: [...rows, ...bottom], caret: caret && { ...caret, row: caret.row + rows.length } };
}
