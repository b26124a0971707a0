// What lines and keys do, on a terminal and from a pipe.
import type { Chat } from "tenon/plugin-api/chat";
import type { TerminalLines, Typist } from "tenon/plugin-api/kit/terminal-lines";
import { Slash } from "tenon/plugin-api/slash";

/** Lines that come this close together were pasted, and are one prompt. */
const PASTE_MS = 15;

export function keyboard(chat: Chat, lines: TerminalLines): Typist {
  let held: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  let commands = 0;

  async function send(): Promise<void> {
    const text = held.splice(0).join("\n");
    commands++;
    await chat.submit(text);
    commands--;
    if (!chat.session.busy) lines.prompt();
  }

  return {
    prompt: "> ",
    onLine(line) {
      clearTimeout(timer);
      held.push(line.replace(/\\$/, ""));
      // The end of a paste stays in the editor, and Enter then sends it all.
      if (!line.endsWith("\\")) timer = setTimeout(() => lines.typed || void send(), PASTE_MS);
    },
    onInterrupt() {
      if (chat.session.busy || commands > 0) void chat.interrupt().then((queued) => lines.setDraft(queued.join("\n")));
      else if (held.length > 0) held = [];
      else void chat.close();
    },
    onEnd: () => void chat.close(),
    complete: (line) => completions(line, chat),
  };
}

/** Each piped line waits for the answer to the one before. */
export function script(chat: Chat): Typist {
  let queue = chat.started;
  let isClosed = false;
  void chat.closed.then(() => (isClosed = true));
  function whenIdle(step: () => Promise<void>): void {
    queue = queue.then(() => chat.session.settled()).then(() => (isClosed ? undefined : step()));
  }
  return {
    prompt: "",
    onLine: (line) => whenIdle(() => chat.submit(line)),
    onInterrupt: () => void chat.close(),
    onEnd: () => whenIdle(() => chat.close()),
    complete: async () => [],
  };
}

async function completions(line: string, { session: { scope } }: Chat): Promise<string[]> {
  const [, name, args] = /^\/(\S*)(?: (.*))?$/.exec(line) ?? [];
  if (name === undefined) return [];
  const entries = await scope.use(Slash).list(scope);
  if (args === undefined) return entries.map((entry) => `/${entry.name}`).filter((each) => each.startsWith(line));
  const command = await entries.find((entry) => entry.name === name)?.load();
  const endings = (await command?.complete?.(args, scope)) ?? [];
  return endings.map((ending) => `/${name} ${ending}`).filter((each) => each.startsWith(line));
}
