import { addAbortListener } from "node:events";
import { createReadStream, existsSync, realpathSync, statSync } from "node:fs";
import { isUtf8 } from "node:buffer";
import { addAbortSignal, type Readable } from "node:stream";
import { Host, messageOf, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { Images } from "tenon/plugin-api/images";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { requireText } from "tenon/plugin-api/kit/text";
import type { InputBlock } from "tenon/plugin-api/messages";
import { Permissions } from "tenon/plugin-api/permissions";

const MAX_INPUT_MB = 64;

const text = (value: string): InputBlock[] => (value.trim() ? [{ type: "text", text: value }] : []);

/** The prompts of the command line. Piped input and `@file` attachments go in front of the first. */
export async function readPrompts(scope: Scope, stdinWaitMs: number, signal: AbortSignal): Promise<InputBlock[][]> {
  const { positionals, literals } = scope.use(Args);
  const { cwd } = scope.use(Host);
  const words = [...positionals.filter((word) => word !== "-"), ...literals].filter((word) => word.trim());
  const pathOf = (word: string): string => resolveTyped(word.slice(1), cwd);
  // "@team asked for this" is a sentence, unless a file really has that name.
  const isFile = (word: string): boolean => /^@\S+$/.test(word) || (/^@./.test(word) && existsSync(pathOf(word)));
  const [first = "", ...later] = words.filter((word) => !isFile(word));

  const attachments: InputBlock[] = [];
  for (const word of words.filter(isFile)) attachments.push(...(await attachFile(pathOf(word), scope, signal)));
  const mustWait = words.length === 0 || positionals.includes("-");
  const piped = await readStdin(scope, mustWait ? undefined : stdinWaitMs, signal);

  const opening = [...piped, ...attachments, ...text(first)];
  if (opening.length > 0) return [opening, ...later.map(text)];
  throw new UsageError("There is no prompt.", {
    code: "prompt_required",
    remedy: `Give one as an argument or on stdin: tenon -p "explain this project"`,
  });
}

async function attachFile(path: string, scope: Scope, signal: AbortSignal): Promise<InputBlock[]> {
  const fail = (problem: string): UsageError =>
    new UsageError(`Cannot attach ${path}: ${problem}`, {
      code: "bad_attachment",
      remedy: "After @, give the path of a text file or an image.",
    });
  if (!existsSync(path)) throw fail("there is no such file.");
  if (statSync(path).isDirectory()) throw fail("it is a directory.");
  await refuseIfDenied(path, scope, signal);
  try {
    const [block] = await toBlocks(await readAll(createReadStream(path), path, signal), path, scope);
    const name = JSON.stringify(path);
    if (block?.type === "image") return [...text(`<file path=${name} />`), block];
    return text(`<file path=${name}>\n${block?.text.replace(/\n$/, "") ?? ""}\n</file>`);
  } catch (error) {
    throw error instanceof UsageError || signal.aborted ? error : fail(messageOf(error));
  }
}

async function refuseIfDenied(typed: string, scope: Scope, signal: AbortSignal): Promise<void> {
  if (!scope.has(Permissions)) return;
  // A pipe, such as `<(command)`, has no real path.
  const path = statSync(typed).isFile() ? realpathSync.native(typed) : typed;
  const call = { name: "read", effects: [{ kind: "read", path, typed } as const], signal };
  const refusal = await (await scope.load(Permissions)).denial(call, scope);
  if (refusal)
    throw new TenonError(`Cannot attach ${typed}. ${refusal.reason}`, { code: "call_refused", remedy: refusal.remedy });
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
  return toBlocks(await readAll(stdin, "The piped input", signal), "The piped input", scope);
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

async function readAll(stream: Readable, name: string, signal: AbortSignal): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_INPUT_MB * 1024 * 1024) {
      throw new UsageError(`${name} is over ${MAX_INPUT_MB} MB.`, {
        code: "input_too_large",
        remedy: "Name the file in the prompt instead, and the model will read the parts that it needs.",
      });
    }
  }
  return Buffer.concat(chunks);
}

async function toBlocks(bytes: Buffer, name: string, scope: Scope): Promise<InputBlock[]> {
  const images = scope.has(Images) ? await scope.load(Images) : undefined;
  if (images?.recognises(bytes)) return [await images.attach(bytes)];
  const blocks = text(requireText(bytes, name));
  // One old file in a diff must not stop the run.
  if (!isUtf8(bytes)) scope.use(Host).warn(`${name} is not all UTF-8. The model sees \ufffd for the other bytes.`);
  return blocks;
}
