import { definePlugin, defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Agent, SessionOpened } from "tenon/plugin-api/agent";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { startDeadline } from "tenon/plugin-api/kit/deadline";
import { Headless, type HeadlessOutput } from "tenon/plugin-api/headless";
import { requireProtocol } from "tenon/plugin-api/kit/json-lines";
import { Permissions, RequestRefused } from "tenon/plugin-api/permissions";
import { PromptSections } from "tenon/plugin-api/prompt";
import { Thread } from "tenon/plugin-api/threads";
import { carryOut, converse, finish } from "./converse.ts";
import { ndjsonDisplay } from "./display-ndjson.ts";
import { textDisplay } from "./display-text.ts";
import { QUIET, type Display } from "./display.ts";
import { conform, loadOutputSchema } from "./output-schema.ts";
import { readPrompts } from "./prompts.ts";
import { PERMISSIONS, Tally } from "./tally.ts";

const Limits = defineSetting<{ readonly stdinWaitMs: number; readonly jobWaitMs: number }>("headless");

interface Watchers {
  readonly output: HeadlessOutput;
  readonly display: Display;
  readonly tally: Tally;
}

export default definePlugin((ctx) => {
  ctx.provide(Headless, { run });
});

async function run(scope: Scope, output: HeadlessOutput): Promise<void> {
  const [args, terminal] = [scope.use(Args), scope.use(Terminal)];
  const tally = new Tally();
  const display = chooseDisplay(args, terminal, tally);
  const controller = new AbortController();
  terminal.signal.addEventListener("abort", () => controller.abort(terminal.signal.reason));

  let deadline: NodeJS.Timeout | undefined;
  let failure: { error: unknown } | undefined;
  try {
    requireProtocol(args);
    deadline = startDeadline(args.string("timeout"), controller, "Continue it with -c, or allow more time.");
    await runPrompts(scope, controller.signal, { output, display, tally });
    const refusal = tally.refusalError();
    if (refusal) throw refusal;
  } catch (error) {
    failure = { error: controller.signal.aborted ? controller.signal.reason : error };
  }
  clearTimeout(deadline);

  display.end?.(tally.reply, failure);
  if (args.has("summary-json")) output.summary(JSON.stringify(tally.summary(scope.use(Host).cwd, failure)));
  // A program that asked for JSON must not be handed anything else.
  else if (!failure || !args.has("output-schema")) output.answer?.(tally.reply);
  if (failure) throw failure.error;
}

function chooseDisplay(args: Args, terminal: Terminal, tally: Tally): Display {
  if (args.string("display") === "ndjson") return ndjsonDisplay(terminal, () => tally.sessionId);
  const eventsAreOnStdout = args.string("mode") === "json" && !args.has("display");
  return args.has("quiet") || eventsAreOnStdout ? QUIET : textDisplay(terminal);
}

async function runPrompts(scope: Scope, signal: AbortSignal, { output, display, tally }: Watchers): Promise<void> {
  const { stdinWaitMs, jobWaitMs } = scope.use(Settings).get(Limits);
  const schemaFile = scope.use(Args).string("output-schema");
  const schema = schemaFile === undefined ? undefined : await loadOutputSchema(schemaFile, scope);
  // Opened first, so that a wrong model or session is reported without waiting for slow input.
  const session = await scope.use(Agent).open({ target: { kind: "requested" } });
  try {
    const prompts = await readPrompts(session.scope, stdinWaitMs, signal);
    if (schema)
      session.scope.contribute(PromptSections, "output_schema", { order: 85, text: () => schema.instruction });
    tally.sessionId = session.log.id;
    tally.expectsRefusals =
      scope.has(Permissions) && (await scope.load(Permissions)).mode(session.scope) === "dont-ask";
    session.scope.on(RequestRefused, (refusal, from) => {
      if (from.has(Thread) && from.use(Thread).unattended) return;
      tally.addRefusal({ ...refusal, plugin: PERMISSIONS });
      display.progress(`! ${refusal.reason}`);
    });
    session.subscribe((event) => {
      tally.add(event);
      display.event(event);
    });
    session.scope.on(SessionOpened, (child) => {
      const thread = child.scope.has(Thread) ? child.scope.use(Thread) : undefined;
      child.subscribe((event) => tally.addWork(event, thread));
    });
    output.start?.(session);
    signal.addEventListener("abort", () => void session.abort());

    const context = { session, signal, display, tally, jobWaitMs };
    for (const prompt of prompts) await carryOut(prompt, context);
    await finish(context);
    if (schema) tally.reply = await conform(tally.reply, schema, (correction) => converse(correction, context));
  } finally {
    await session.close();
  }
}
