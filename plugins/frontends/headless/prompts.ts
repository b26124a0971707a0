import { addAbortListener } from "node:events";
import type { Readable } from "node:stream";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { attachFile, attachStream } from "tenon/plugin-api/kit/attachments";
import { promptWords } from "tenon/plugin-api/kit/prompt-words";
import type { InputBlock } from "tenon/plugin-api/messages";

export interface Prompt {
  readonly attached: readonly InputBlock[];
  readonly text: string;
}

/** The prompts of the command line. Piped input and `@file` attachments go in front of the first. */
export async function readPrompts(scope: Scope, stdinWaitMs: number, signal: AbortSignal): Promise<Prompt[]> {
  const { files, texts } = promptWords(scope);
  const [first = "", ...later] = texts;
  const attachments: InputBlock[] = [];
  for (const path of files) attachments.push(...(await attachFile(path, scope, signal)));
  const mustWait = files.length + texts.length === 0 || scope.use(Args).positionals.includes("-");
  const piped =
    scope.use(Args).string("input-format") === "stream-json"
      ? await (await import("./stream-json.ts")).readStreamJson(scope.use(Terminal).stdin, signal)
      : await readStdin(scope, mustWait ? undefined : stdinWaitMs, signal);
  const attached = [...piped, ...attachments];

  if (first || attached.length > 0)
    return [{ attached, text: first }, ...later.map((text) => ({ attached: [], text }))];
  throw new UsageError("There is no prompt.", {
    code: "prompt_required",
    remedy: `Give one as an argument or on stdin: tenon -p "explain this project"`,
  });
}

/** Programs often start tenon with a pipe that they never write to, so with a prompt the wait is short. */
async function readStdin(scope: Scope, waitMs: number | undefined, signal: AbortSignal): Promise<InputBlock[]> {
  const terminal = scope.use(Terminal);
  const isTyped = terminal.kindOf("stdin") === "terminal" && scope.use(Args).positionals.includes("-");
  if (terminal.kindOf("stdin") !== "data" && !isTyped) return [];
  const { stdin } = terminal;
  if (waitMs !== undefined && !(await startsWithin(stdin, waitMs, signal))) {
    signal.throwIfAborted();
    scope
      .use(Host)
      .warn(
        `Nothing came on stdin in ${waitMs / 1000} s, so it is ignored. Add - to wait for it, or </dev/null not to.`,
      );
    return [];
  }
  return attachStream(stdin, "The piped input", scope, signal);
}

function startsWithin(stream: Readable, waitMs: number, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, waitMs, false);
    addAbortListener(signal, () => resolve(false));
    stream.once("readable", () => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
