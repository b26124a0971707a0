import { fstatSync, writeSync } from "node:fs";
import type { Writable } from "node:stream";
import { isatty } from "node:tty";
import { explain, messageOf, TenonError } from "tenon/plugin-api";
import type { Terminal } from "tenon/plugin-api/cli";
import { printable } from "tenon/plugin-api/kit/text";

const DESCRIPTORS = { stdin: 0, stdout: 1, stderr: 2 };
const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGPIPE: 141, SIGTERM: 143 };
/** Long enough for commands to get SIGTERM and then SIGKILL, and for their results to be recorded. */
const GRACE_MS = 8000;

export class Interrupted extends TenonError {
  override readonly exitCode: number;

  constructor(signal: keyof typeof EXIT_CODES) {
    super(`Interrupted (${signal}).`, { code: "interrupted" });
    this.exitCode = EXIT_CODES[signal];
  }
}

/** The process's streams and signals. Streams are opened on first use, since each costs start-up time. */
export class ProcessTerminal implements Terminal {
  readonly #controller = new AbortController();
  readonly #openStdout: () => Writable;
  #onInterrupt: (() => void) | undefined;
  readonly #reported: string[] = [];
  #stdout: Writable | undefined;
  #stderr: Writable | undefined;

  /** From here on `process.stdout`, and with it `console.log`, leads to stderr. */
  constructor() {
    const original = Object.getOwnPropertyDescriptor(process, "stdout");
    this.#openStdout = () => original?.get?.call(process);
    Object.defineProperty(process, "stdout", { configurable: true, get: () => this.stderr });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get stdin(): Terminal["stdin"] {
    return process.stdin;
  }

  get stdout(): Writable {
    return (this.#stdout ??= this.#openStdout().on("error", (cause: NodeJS.ErrnoException) => {
      const failure = new TenonError(`Cannot write to stdout: ${cause.message}`, { code: "stdout_failed", cause });
      this.#stop(cause.code === "EPIPE" ? new Interrupted("SIGPIPE") : failure);
    }));
  }

  get stderr(): Writable {
    // With stderr gone there is nowhere left to report that it is.
    return (this.#stderr ??= process.stderr.on("error", () => {}));
  }

  kindOf(stream: keyof typeof DESCRIPTORS): ReturnType<Terminal["kindOf"]> {
    if (isatty(DESCRIPTORS[stream])) return "terminal";
    return fstatSync(DESCRIPTORS[stream]).isCharacterDevice() ? "nothing" : "data";
  }

  report(text: string): void {
    this.#reported.push(text);
    this.stderr.write(text);
  }

  divertStderr(listener: (text: string) => void): { earlier: string[]; undo: () => void } {
    const { stderr } = this;
    stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      listener(Buffer.from(chunk).toString());
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
    return { earlier: [...this.#reported], undo: () => void Reflect.deleteProperty(stderr, "write") };
  }

  /** Turns the first signal into an orderly stop. A second signal exits at once. */
  catchSignals(): void {
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(name, () => {
        if (this.signal.aborted) process.exit(EXIT_CODES[name]);
        else if (name === "SIGINT" && this.#onInterrupt) this.#onInterrupt();
        else this.#stop(new Interrupted(name));
      });
    }
  }

  trapInterrupt(handler: () => void): () => void {
    this.#onInterrupt = handler;
    return () => (this.#onInterrupt = undefined);
  }

  /** Does the same for a stray exception, and for a promise that nothing can settle, on which Node would exit 0. */
  catchFaults(): void {
    process.on("uncaughtException", (cause) => {
      const remedy = "Run with --debug to see where it came from.";
      this.#stop(new TenonError(`Uncaught error: ${messageOf(cause)}`, { code: "internal", remedy, cause }));
    });
    process.on("beforeExit", () => {
      if (this.signal.aborted) this.#giveUp(this.signal.reason);
      const remedy = "A plugin returned a promise that never settles. Run with -ne to leave yours out.";
      this.#stop(new TenonError("The run is waiting for something that cannot happen.", { code: "stuck", remedy }));
      // Brings us back here if the stop gets stuck too.
      setImmediate(() => {});
    });
  }

  /** Resolves when all output has been handed over, so that exiting cuts none off. */
  async flush(): Promise<void> {
    for (const stream of [this.#stdout, this.#stderr]) {
      if (stream) await new Promise((resolve) => stream.write("", resolve));
    }
  }

  #stop(reason: TenonError): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    setTimeout(() => this.#giveUp(reason), GRACE_MS).unref();
  }

  #giveUp(reason: TenonError): never {
    // Last of all, when a frontend has put the screen back.
    if (!(reason instanceof Interrupted))
      process.on("exit", () => writeSync(2, printable(`tenon: ${explain(reason)}\n`)));
    process.exit(reason.exitCode);
  }
}
