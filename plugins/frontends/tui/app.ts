import { addAbortListener } from "node:events";
import { basename } from "node:path";
import { Host, Plugins, type Scope } from "tenon/plugin-api";
import { RequestPending, RunStarting, type Session } from "tenon/plugin-api/agent";
import { Chats, type Chat } from "tenon/plugin-api/chat";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Themes } from "tenon/plugin-api/themes";
import type { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import { Controls } from "./controls.ts";
import { setColourDepth } from "./draw/palette.ts";
import { ActiveKeymap } from "./keymap.ts";
import { Painter } from "./painter.tsx";
import { State } from "./state.ts";
import { Tty } from "./terminal/tty.ts";
import { uiOf } from "./ui.ts";

/** A write that is one desktop notification and nothing else. It draws nothing, so it may reach the terminal. */
// oxlint-disable-next-line no-control-regex
const NOTIFICATION = /^\x1b\](9|99|777);\P{Cc}*(\x07|\x1b\\)$/u;

/** Input is read between two turns of the event loop's immediates. */
const letKeysIn = (): Promise<undefined> =>
  new Promise((resolve) => setImmediate(() => setImmediate(resolve, undefined)));

function whatIsLoaded({ scope, model, log }: Session): View {
  const { home, projectDir } = scope.use(Host);
  const added = scope
    .use(Plugins)
    .all()
    .filter(({ origin, state }) => origin !== "default" && state !== "off");
  const rows = [
    ["Model", `${fullName(model)} at ${new URL(model.baseUrl).origin}`],
    ["Session", log.id],
    ["Settings", [home, projectDir ?? []].flat().join(", ")],
    ["Added plugins", added.map(({ name }) => name).join(", ") || "none"],
  ];
  return { type: "table", rows };
}

/** The terminal UI, from taking the terminal to giving it back. */
export class App {
  readonly #scope: Scope;
  readonly #state: State;
  readonly #tty: Tty;
  readonly #painter: Painter;
  readonly #ui: Ui;

  constructor(scope: Scope) {
    const { env } = scope.use(Host);
    this.#scope = scope;
    this.#state = new State(scope, {
      changed: (what) => this.#painter.changed(what),
      needsAttention: (text) => this.#state.options.notify && this.#tty.notify(text),
    });
    this.#tty = new Tty(scope.use(Terminal), env, this.#state.options.mouse);
    this.#painter = new Painter(this.#state, this.#tty);
    this.#ui = uiOf(this.#state, this.#tty, env);
    setColourDepth(env["NO_COLOR"] ? 1 : this.#tty.stdout.getColorDepth({ ...env, CI: undefined, TMUX: undefined }));
  }

  async run(): Promise<void> {
    const terminal = this.#scope.use(Terminal);
    const warn = (text: string): void => {
      if (NOTIFICATION.test(text)) this.#tty.stdout.write(text);
      else if (text.trim())
        this.#state.show({ type: "text", tone: "warning", text: text.replace(/^tenon: (warning: )?/, "") });
    };
    const stderr = terminal.divertStderr?.(warn);
    const resized = (): void => this.#painter.resized();
    // The alternate screen hides what was printed before it.
    if (this.#painter.isFullscreen) stderr?.earlier.forEach(warn);
    this.#tty.stdout.on("resize", resized);
    this.#tty.hold();
    try {
      await this.#converse(terminal.signal);
    } finally {
      this.#tty.stdout.off("resize", resized);
      this.#state.dialogs.close();
      this.#painter.leave();
      this.#tty.write(
        this.#farewell()
          .map((row) => `${row}\r\n`)
          .join(""),
      );
      await this.#tty.handBack();
      stderr?.undo();
    }
  }

  async #converse(signal: AbortSignal): Promise<void> {
    let open = (): void => {};
    // The first frame, and what was typed ahead, come before the work of opening a session.
    const chat = new Promise<void>((resolve) => (open = resolve)).then(() => this.#start());
    let isLeaving = false;
    const exit = (): void => {
      isLeaving = true;
      this.#state.dialogs.close();
      void chat.then((started) => started.close()).catch(() => {});
    };
    const controls = new Controls({
      scope: this.#scope,
      state: this.#state,
      painter: this.#painter,
      ui: this.#ui,
      chat,
      exit,
      lend: (work) => this.#lend(work),
    });
    this.#tty.listen(
      (event) => isLeaving || controls.handle(event),
      () => {
        this.#state.composer.refreshMenu();
        this.#painter.paint();
      },
    );
    addAbortListener(signal, exit);
    await this.#followThemes();
    // In the regular mode, a frame is better late than in the wrong colours.
    if (this.#painter.isFullscreen) this.#painter.paint();
    setTimeout(() => setImmediate(open), 0);
    await (
      await chat
    ).closed;
  }

  async #start(): Promise<Chat> {
    const setUp = (scope: Scope): void => {
      scope.provide(ActiveKeymap, this.#state.keymap);
      this.#state.expectSession();
      // The work before a request is otherwise one unbroken spell, and in a long session keys would wait for all of it.
      scope.on(RunStarting, letKeysIn);
      scope.on(RequestPending, letKeysIn);
    };
    const chat = await (await this.#scope.load(Chats)).start(this.#scope, { ui: this.#ui, setUp });
    this.#attach(chat.session);
    if (this.#scope.use(Args).has("verbose")) this.#state.show(whatIsLoaded(chat.session));
    chat.onSession((session) => {
      this.#attach(session);
      // A reload brings another instance of the themes.
      void this.#scope.load(Themes).then(
        (themes) => (themes === this.#state.themes ? undefined : this.#followThemes()),
        () => {},
      );
    });
    return chat;
  }

  #attach(session: Session): void {
    this.#state.attach(session);
    this.#state.composer.refreshMenu();
    this.#tty.setTitle(`tenon: ${session.log.name ?? basename(session.scope.use(Workspace).cwd)}`);
  }

  async #followThemes(): Promise<void> {
    this.#state.themes = this.#scope.use(Themes);
    await this.#state.themes.follow(this.#scope, () => this.#state.changed("look"));
    this.#state.changed("look");
  }

  async #lend<T>(work: () => Promise<T> | T): Promise<T> {
    this.#painter.leave();
    await this.#tty.handBack();
    // With the terminal in line mode, Ctrl+C is meant for the other program.
    const untrap = this.#scope.use(Terminal).trapInterrupt?.(() => {});
    try {
      return await work();
    } finally {
      untrap?.();
      this.#tty.hold();
      this.#painter.resized();
    }
  }

  #farewell(): string[] {
    const { session, options } = this.#state;
    const hasSpoken = session?.log.entries.some(({ type }) => type === "message");
    if (!hasSpoken && options.mode === "fullscreen") return [];
    const isStored = session && hasSpoken && !this.#scope.use(Args).has("no-session");
    return [...this.#painter.remains(), "", ...(isStored ? [`To continue: tenon --session ${session.log.id}`] : [])];
  }
}
