// The worker process's program. The function is sent as text, so it may use nothing from outside its own body.
// oxlint-disable unicorn/consistent-function-scoping
import type * as Readline from "node:readline";
import type * as Ivm from "isolated-vm";
import type { Receive } from "./guest.ts";
import type { End, Idle, LIMITS, Start } from "./protocol.ts";

/**
 * Runs one script at a time, each in a new isolate. The isolate has a thread of its own, so this one stays free to
 * watch it. `prelude` is code that gets `send` as `$0` and `$1`, and returns a `Receive`.
 */
export function workerMain(
  ivm: typeof Ivm,
  readline: typeof Readline,
  asLine: (json: string) => string,
  limits: typeof LIMITS,
  prelude: string,
): void {
  const WATCH_EVERY_MS = 20;
  const STOP_WITHIN_MS = 250;
  const OUT_OF_MEMORY = `It ran out of memory (${limits.memoryMb} MB).`;
  /** V8 checks its own limit late, and not at all during one large allocation. */
  const isBloated = (factor: number): boolean => process.memoryUsage.rss() > factor * limits.memoryMb * 1024 * 1024;
  /** An ordinary exit would wait for a script that spins. */
  const die = (): void => void process.kill(process.pid, "SIGKILL");

  function prepare(): (line: string) => void {
    const isolate = new ivm.Isolate({ memoryLimit: limits.memoryMb });
    const context = isolate.createContextSync();
    const senders = [new ivm.Callback(send), new ivm.Callback(send, { ignored: true })];
    const receive: Ivm.Reference<Receive> = context.evalClosureSync(prelude, senders, {
      result: { reference: true },
    });
    // The calls that have no reply yet, and the entries into the isolate that have not returned.
    let [unanswered, inside] = [0, 0];
    let sent = 0;
    let state: "new" | "running" | "ending" | "dying" = "new";
    let timer: NodeJS.Timeout | undefined;

    function send(type: string, line: string): void {
      if (state !== "running") return;
      sent += line.length;
      if (sent > limits.sentCharacters)
        return fail(`The arguments of its calls passed ${limits.sentCharacters} characters.`);
      if (!line.startsWith(`{"type":"${type}"`)) return fail("It changed how objects become JSON.");
      if (type === "end") return end(line);
      if (type === "call") unanswered++;
      process.stdout.write(asLine(line));
    }

    function fail(error: string): void {
      if (state === "running") end(JSON.stringify({ type: "end", error } satisfies End));
    }

    function end(line: string): void {
      state = "ending";
      process.stdout.write(asLine(line));
      clearInterval(timer);
      timer = setTimeout(() => {
        state = "dying";
        process.stdout.write("", die);
      }, STOP_WITHIN_MS);
      // Not from within the isolate's own call.
      setImmediate(() => {
        if (!isolate.isDisposed) isolate.dispose();
      });
      if (inside === 0) retire();
    }

    function retire(): void {
      if (isBloated(1)) return;
      clearTimeout(timer);
      process.stdout.write(asLine(JSON.stringify({ type: "idle" } satisfies Idle)));
      current = undefined;
      setImmediate(() => (current ??= prepare()));
    }

    async function enter(work: () => Promise<unknown>): Promise<void> {
      inside++;
      // It also rejects for a promise that the script has not awaited yet, which is no failure.
      await work().catch(() => isolate.isDisposed && fail(OUT_OF_MEMORY));
      if (--inside > 0) return;
      if (state === "ending") retire();
      else if (unanswered === 0) fail("It waits for a promise that nothing can settle.");
    }

    function watch(computeMs: number): void {
      if (isolate.isDisposed || isBloated(3)) fail(OUT_OF_MEMORY);
      else if (Number(isolate.cpuTime) / 1e6 > computeMs)
        fail(`It computed for more than ${computeMs / 1000} s (codemode.computeMs). Is there an endless loop?`);
    }

    async function start(line: string): Promise<void> {
      const { code, computeMs }: Start = JSON.parse(line);
      state = "running";
      timer = setInterval(watch, WATCH_EVERY_MS, computeMs);
      const body = await context
        .eval(`(async function () {${code}\n})`, { filename: "script.js", reference: true })
        .catch((error: unknown) => fail(String(error).replace(/\[script\.js:(\d+):\d+]/, "(line $1)")));
      if (body?.typeof === "function") await receive.apply(undefined, [line, body.derefInto()]);
      else fail("SyntaxError: Unmatched }.");
    }

    return (line) => {
      // A reply may come after the end of its script.
      if (state === "new" && line.startsWith('{"type":"start"')) void enter(() => start(line));
      else if (state === "running") {
        unanswered--;
        void enter(() => receive.apply(undefined, [line]));
      }
    };
  }

  process.title = "tenon-codemode";
  let current: ((line: string) => void) | undefined = prepare();
  readline
    .createInterface({ input: process.stdin })
    .on("line", (line) => (current ??= prepare())(line))
    .on("close", die);
}
