import { Host, Settings, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import type { SessionEvent } from "tenon/plugin-api/events";
import { costOf } from "tenon/plugin-api/kit/usage";
import { Themes, type Rgb } from "tenon/plugin-api/themes";
import type { View } from "tenon/plugin-api/views";
import { DialogQueue, type Dialog } from "./dialogs/queue.ts";
import { elapsed } from "./dock/activity.ts";
import { factsOf, type Facts } from "./dock/facts.ts";
import { Slots } from "./dock/slots.ts";
import { Assets } from "./draw/assets.ts";
import { Composer } from "./editor/composer.ts";
import { Keymap } from "./keymap.ts";
import { TuiSettings, type TuiOptions } from "./settings.ts";
import { Note } from "./transcript/block.ts";
import { Greeting } from "./transcript/greeting.ts";
import type { Selection } from "./transcript/selection.ts";
import { Transcript } from "./transcript/transcript.ts";

/** `transcript` waits for the next frame. `dock` has Ink draw again too, and `look` has everything drawn again. */
export type Change = "transcript" | "dock" | "look";

export interface Observer {
  changed(what: Change): void;
  /** The user may be looking elsewhere. */
  needsAttention(text: string): void;
}

const HINT_MS = 2000;

/** All that is on screen, and how a session changes it. */
export class State {
  options: TuiOptions;
  readonly keymap: Keymap;
  readonly composer: Composer;
  readonly dialogs: DialogQueue;
  readonly assets: Assets;
  readonly slots = new Slots();
  transcript: Transcript;
  themes: Themes;
  background: Rgb | undefined;
  session: Session | undefined;
  facts: Facts | undefined;
  selection: Selection | undefined;
  queued: { readonly steering: readonly string[]; readonly followUp: readonly string[] } = {
    steering: [],
    followUp: [],
  };
  details = false;
  thinking: boolean;
  /** How many commands have been submitted and have not ended. */
  commands = 0;
  /** The command that was typed last, while it runs and has shown nothing. It heads what it shows. */
  typedCommand: string | undefined;
  /** What the run is doing, if the transcript does not tell. */
  phase: string | undefined;
  hint: string | undefined;
  /** When the user last typed into the draft, by `performance.now`. */
  typedAt = -Infinity;
  readonly #scope: Scope;
  readonly #observer: Observer;
  /** What was shown while a session was opening, which belongs after its history. */
  #early: Note[] | undefined = [];
  #cost = 0;
  #runStartedAt: number | undefined;
  #hintTimer: NodeJS.Timeout | undefined;
  #unsubscribe = (): void => {};

  constructor(scope: Scope, observer: Observer) {
    this.#scope = scope;
    this.#observer = observer;
    this.options = scope.use(Settings).get(TuiSettings);
    this.themes = scope.use(Themes);
    this.thinking = this.options.showThinking || scope.use(Args).has("verbose");
    this.keymap = new Keymap(scope);
    this.composer = new Composer(this.keymap, () => observer.changed("dock"));
    this.dialogs = new DialogQueue(this.keymap, (opened) => this.#onDialog(opened));
    this.assets = new Assets(
      scope,
      () => observer.changed("dock"),
      (text) => this.show({ type: "text", tone: "warning", text }),
    );
    this.transcript = this.#newTranscript();
  }

  get isBusy(): boolean {
    return this.commands > 0 || this.session?.busy === true;
  }

  changed(what: Change): void {
    this.#observer.changed(what);
  }

  show(view: View): void {
    const note = new Note(view, this.typedCommand);
    this.typedCommand = undefined;
    this.transcript.blocks.push(note);
    this.#early?.push(note);
    this.changed("dock");
  }

  /** Says something above the editor for a moment. */
  flash(hint: string | undefined): void {
    this.hint = hint;
    clearTimeout(this.#hintTimer);
    if (hint) this.#hintTimer = setTimeout(() => this.flash(undefined), HINT_MS);
    this.changed("transcript");
  }

  /** Call it before a session opens, and `attach` once it has. */
  expectSession(): void {
    this.#early ??= [];
    if (this.session) this.slots.markStale();
  }

  attach(session: Session): void {
    const previous = this.session;
    const { entries } = session.log;
    this.#unsubscribe();
    this.session = session;
    this.options = session.scope.use(Settings).get(TuiSettings);
    this.slots.dropStale();
    this.assets.useScope(session.scope);
    this.composer.useScope(session.scope);
    this.keymap.load(session.scope);
    this.queued = { steering: [], followUp: [] };
    const spent = entries.some(({ type }) => type === "compaction") ? session.log.tree() : entries;
    this.#cost = spent.reduce((sum, entry) => sum + costOf(entry), 0);
    // A reload opens the same session again, and what is on screen still holds.
    if (previous ? previous.log.id !== session.log.id : entries.length > 0) this.#load(session, previous === undefined);
    this.#early = undefined;
    this.#unsubscribe = session.subscribe((event) => this.#onEvent(event, session));
    this.refreshFacts();
  }

  refreshFacts(): void {
    try {
      this.facts = this.session && factsOf(this.session, this.#cost);
    } catch {
      // The session has closed, and the last facts stay until the next one opens.
    }
    this.changed("dock");
  }

  #newTranscript(): Transcript {
    const transcript = new Transcript();
    const isQuiet = this.options.quietStartup && !this.#scope.use(Args).has("verbose");
    if (!isQuiet) transcript.blocks.push(new Greeting(this.#scope.use(Host).version));
    return transcript;
  }

  #load(session: Session, isFirst: boolean): void {
    const before = this.transcript;
    // In the regular mode the start may be in the scrollback already.
    const isContinued = isFirst && before.printed > 0;
    if (!isContinued) this.transcript = this.#newTranscript();
    this.transcript.load(session.log.entries);
    if (!isContinued)
      this.transcript.blocks.push(
        ...(this.#early ?? []).filter((note) => before.blocks.indexOf(note) >= before.printed),
      );
    this.selection = undefined;
  }

  #onDialog(opened: Dialog | undefined): void {
    if (opened && this.#runStartedAt !== undefined) this.#observer.needsAttention(opened.title);
    this.changed("dock");
  }

  #onEvent(event: SessionEvent, session: Session): void {
    this.transcript.handle(event);
    switch (event.type) {
      case "message_update":
        if (event.assistantMessageEvent.type === "toolcall_start")
          this.phase = `Preparing ${event.assistantMessageEvent.toolName}`;
        return this.changed("transcript");
      case "tool_execution_update":
        return this.changed("transcript");
      case "message_end":
        if (event.message.role === "assistant") this.#cost += event.message.usage.cost.total;
        this.phase = undefined;
        break;
      case "entry_appended":
        this.#cost += costOf(event.entry);
        break;
      case "queue_update":
        this.queued = event;
        break;
      case "compaction_start":
      case "compaction_end":
        this.phase = event.type === "compaction_start" ? "Compacting" : undefined;
        break;
      case "head_moved":
        this.#load(session, false);
        break;
      case "agent_start":
        this.#runStartedAt ??= performance.now();
        break;
      case "agent_settled": {
        const ms = performance.now() - (this.#runStartedAt ?? Infinity);
        if (ms >= this.options.notifyAfterMs && !event.aborted) {
          this.transcript.note(`Worked for ${elapsed(ms)}`, "muted");
          this.#observer.needsAttention(event.errorMessage ? "The run failed" : "The run has ended");
        }
        this.#runStartedAt = this.phase = undefined;
        break;
      }
      default:
        return this.changed("transcript");
    }
    this.refreshFacts();
  }
}
