// The part of the SDK that is inside dist/main.js. Each agent has a kernel of its own.
import { addAbortListener } from "node:events";
import { Readable, Writable } from "node:stream";
import type { Scope } from "tenon/plugin-api";
import { Agent, type Input, type Session } from "tenon/plugin-api/agent";
import type { Terminal } from "tenon/plugin-api/cli";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { textOf } from "tenon/plugin-api/kit/text";
import { Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import type { Installation } from "../../kernel/installation.ts";
import { parseEarly, prepare } from "../prepare.ts";
import type { AgentOptions, Answer, EmbeddedAgent } from "./types.ts";

const ignore = (): void => {};
const dismiss = async (): Promise<undefined> => undefined;

const noTerminal = (signal: AbortSignal): Terminal => ({
  stdin: Readable.from([]),
  stdout: new Writable({ write: (_chunk, _encoding, done) => done() }),
  stderr: new Writable({ write: (_chunk, _encoding, done) => done() }),
  kindOf: () => "nothing",
  signal,
});

const wholeUi = (ui: Partial<Ui>): Ui => ({
  select: ui.select?.bind(ui) ?? dismiss,
  pick: ui.pick?.bind(ui) ?? dismiss,
  input: ui.input?.bind(ui) ?? dismiss,
  show: ui.show?.bind(ui) ?? ignore,
  place: ui.place?.bind(ui) ?? ignore,
  setDraft: ui.setDraft?.bind(ui) ?? ignore,
  copy: ui.copy?.bind(ui) ?? ignore,
  setTitle: ui.setTitle?.bind(ui) ?? ignore,
});

export async function embed(options: AgentOptions, installation: Installation): Promise<EmbeddedAgent> {
  const { cwd = ".", env = process.env, args = [], plugins = [], onWarning = ignore } = options;
  const argv = [...plugins.flatMap((plugin) => (typeof plugin === "string" ? ["-e", plugin] : [])), ...args];
  const closer = new AbortController();
  const { kernel, line } = await prepare({
    argv,
    early: parseEarly(argv, installation),
    installation,
    cwd,
    env: { ...env },
    terminal: noTerminal(closer.signal),
    isEmbedded: true,
    report: (text) => onWarning(text),
  });
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => (closed ??= kernel.dispose().finally(() => closer.abort()));
  try {
    await kernel.start();
    line.check();
    const session = await open(kernel.scope.child(), options);
    return {
      session,
      prompt: (input, { signal } = {}) => answer(session, input, signal),
      subscribe: (listener) => session.subscribe(listener),
      close,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

async function open(
  parent: Scope,
  { model, session, settings, tools = {}, plugins = [], ui }: AgentOptions,
): Promise<Session> {
  if (ui) parent.provide(Ui, wholeUi(ui));
  for (const [name, tool] of Object.entries(tools)) parent.contribute(Tools, name, tool);
  for (const plugin of plugins) if (typeof plugin !== "string") await plugin(parent);
  const choice = typeof model === "string" ? { model } : model;
  return (await parent.load(Agent)).open({ parent, settings, model: choice, target: session ?? { kind: "requested" } });
}

async function answer(session: Session, input: Input, signal: AbortSignal | undefined): Promise<Answer> {
  signal?.throwIfAborted();
  const listening = signal && addAbortListener(signal, () => void session.abort());
  try {
    const first = await session.prompt(input);
    const stop = signal ? AbortSignal.any([signal, session.closing]) : session.closing;
    const last = first.status === "done" ? await unlessAbandoned(session.settled(), stop, 0).catch(ignore) : first;
    const { status, reply, error } = last ?? { ...first, status: "aborted" };
    if (error) throw error;
    return { status, reply, text: textOf(reply?.content ?? []) };
  } finally {
    listening?.[Symbol.dispose]();
  }
}
