import { addAbortListener } from "node:events";
import { definePlugin, UsageError, type Scope } from "tenon/plugin-api";
import { Chats } from "tenon/plugin-api/chat";
import { Args, Frontends, Terminal } from "tenon/plugin-api/cli";
import { LineOutput, linesOf, requireProtocol } from "tenon/plugin-api/kit/json-lines";
import { Connection } from "./connection.ts";
import { Dispatcher } from "./dispatch.ts";
import { RemoteUi } from "./ui.ts";
import { Wire } from "./wire.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "rpc", { run });
});

async function run(scope: Scope): Promise<void> {
  const [args, terminal] = [scope.use(Args), scope.use(Terminal)];
  requireProtocol(args);
  if (args.positionals.length + args.literals.length > 0) {
    const remedy = 'Send it on stdin: {"type":"prompt","message":"..."}';
    throw new UsageError("--mode rpc takes no prompt on the command line.", { code: "bad_arguments", remedy });
  }
  const output = new LineOutput(terminal);
  const wire = new Wire(output);
  const ui = new RemoteUi(wire);
  const opening = scope
    .use(Chats)
    .start(scope, { ui, onboarding: false, setUp: (session) => output.pace(session) })
    .then((chat) => new Connection(chat, wire));
  const dispatcher = new Dispatcher(opening, wire, ui);
  // Read from the start, since a plugin may put a question while the session opens.
  const ended = new Promise<void>((resolve, reject) => {
    addAbortListener(terminal.signal, () => resolve());
    read(terminal, dispatcher).then(resolve, reject);
  }).finally(() => ui.hangUp());
  try {
    await Promise.race([ended, opening.then(({ chat }) => chat.closed)]);
  } finally {
    await dispatcher.finish().finally(() => output.flush());
  }
}

async function read({ stdin }: Terminal, dispatcher: Dispatcher): Promise<void> {
  for await (const line of linesOf(stdin)) if (line.trim()) dispatcher.accept(line);
}
