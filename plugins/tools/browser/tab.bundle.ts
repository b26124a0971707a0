import { stripVTControlCharacters } from "node:util";
import type { Page } from "playwright-core";
import { explain, type ChildScope, type Scope } from "tenon/plugin-api";
import { contactOf, webUrl } from "tenon/plugin-api/kit/routes";
import { oneLine } from "tenon/plugin-api/kit/text";
import { EgressProxy, type Egress } from "tenon/plugin-api/sandbox";
import type { ToolOutput } from "tenon/plugin-api/tools";
import { act, required, type Step } from "./actions.ts";
import { startChromium } from "./chromium.ts";
import { PageHosts } from "./hosts.ts";

const STEP_SECONDS = 30;
const MAX_NOTES = 20;

/** A session's browser. It starts at the first `navigate`, and takes one step at a time. */
export class Tab {
  readonly #scope: Scope;
  readonly #hosts: PageHosts;
  #life: ChildScope | undefined;
  #egress: Egress | undefined;
  #pages: Page[] = [];
  #notes: string[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#hosts = new PageHosts(scope);
  }

  get url(): URL | undefined {
    const shown = this.#page?.url();
    return shown?.startsWith("http") ? new URL(shown) : undefined;
  }

  /** The newest window that is still open. */
  get #page(): Page | undefined {
    return this.#pages.findLast((page) => !page.isClosed());
  }

  perform(step: Step, signal: AbortSignal): Promise<ToolOutput> {
    const done = this.#queue
      .then(() => this.#take(step, signal))
      .catch((error: unknown) => ({ text: stripVTControlCharacters(explain(error)).slice(0, 2000), isError: true }))
      .then((output) => {
        const notes = [...(this.#egress?.takeRefusals() ?? []), ...this.#notes.splice(0)];
        return { ...output, text: [output.text, ...notes].join("\n") };
      });
    this.#queue = done;
    return done;
  }

  async #take(step: Step, signal: AbortSignal): Promise<ToolOutput> {
    signal.throwIfAborted();
    if (step.action === "navigate") {
      this.#hosts.startAt(contactOf(webUrl(required(step, "url"))).host);
      if (!this.#page) await this.#start(signal);
    }
    const shown = (): Page => {
      if (!this.#page) throw new Error("No page is open. Use navigate first.");
      return this.#page;
    };
    return this.#limited(act(step, shown, this.#scope), signal);
  }

  /** A step that is cut short would go on unseen, so the browser closes. The user's time to answer does not count. */
  async #limited(work: Promise<ToolOutput>, signal: AbortSignal): Promise<ToolOutput> {
    let [seconds, stop] = [0, (): void => {}];
    const stopped = new Promise<undefined>((resolve) => (stop = () => resolve(undefined)));
    const clock = setInterval(() => !this.#hosts.isAsking && ++seconds >= STEP_SECONDS && stop(), 1000);
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    try {
      const output = await Promise.race([work, stopped]);
      if (output) return output;
      await this.#close();
      throw new Error(
        `The step ${signal.aborted ? "was stopped" : `took over ${STEP_SECONDS} s`}, so the browser was closed. navigate opens a new one.`,
      );
    } finally {
      clearInterval(clock);
      signal.removeEventListener("abort", stop);
    }
  }

  async #close(): Promise<void> {
    this.#pages = [];
    await this.#life?.dispose();
    this.#life = undefined;
  }

  async #start(signal: AbortSignal): Promise<void> {
    await this.#close();
    const life = (this.#life = this.#scope.child());
    const browser = await startChromium(life, signal);
    const proxy = await life.load(EgressProxy);
    const egress = await proxy.listen(life, { port: 0 }, (effect, gone) => this.#hosts.judge(effect, gone));
    this.#egress = egress;
    const context = await browser.newContext({
      proxy: { server: `http://127.0.0.1:${egress.port}`, bypass: "<-loopback>" },
      acceptDownloads: false,
    });
    context.setDefaultTimeout(0);
    context.on("page", (page) => this.#follow(page));
    await context.newPage();
  }

  #follow(page: Page): void {
    const note = (text: string): void => {
      if (this.#notes.length < MAX_NOTES) this.#notes.push(oneLine(text, 500));
    };
    this.#pages.push(page);
    page.on("crash", () => void page.close().catch(() => {}));
    page.on("pageerror", ({ message }) => note(`Uncaught in the page: ${message}`));
    page.on("console", (message) => {
      const { url } = message.location();
      if (message.type() === "error" && !url.endsWith("/favicon.ico")) note(`Console error: ${message.text()} ${url}`);
    });
    page.on("dialog", (dialog) => {
      note(`Dismissed a dialog (${dialog.type()}): ${dialog.message()}`);
      void (dialog.type() === "beforeunload" ? dialog.accept() : dialog.dismiss()).catch(() => {});
    });
  }
}
