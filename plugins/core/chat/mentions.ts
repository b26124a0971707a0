import { statSync } from "node:fs";
import { codeOf, messageOf, type Scope } from "tenon/plugin-api";
import { attachFile } from "tenon/plugin-api/kit/attachments";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import type { InputBlock } from "tenon/plugin-api/messages";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";

const MENTION = /(?<![^\s(])@(?:"([^"\n]+)"|(\S+))/g;
const MAX_TEXT_KB = 256;

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A mention that names no file, such as a decorator or a handle, is ordinary text. */
function mentionedFiles(text: string, cwd: string): Set<string> {
  const paths = [...text.matchAll(MENTION)].flatMap(([, quoted, word = ""]) => {
    const spellings = quoted ? [quoted] : [word, word.replace(/[.,:;!?)]{1,4}$/, "")];
    return spellings.map((name) => resolveTyped(name, cwd)).find(isFile) ?? [];
  });
  return new Set(paths);
}

/** Rejects if a file is refused. One that is too long, or is not text, stays a name for the model to follow. */
export async function attachMentions(text: string, scope: Scope, signal: AbortSignal): Promise<InputBlock[]> {
  const blocks: InputBlock[] = [];
  const leaveOut = (why: string): void =>
    scope.use(Ui).show({ type: "text", tone: "warning", text: `${why} The model gets only its name.` });
  for (const path of mentionedFiles(text, scope.use(Workspace).cwd)) {
    try {
      const attached = await attachFile(path, scope, signal);
      if (attached.every((block) => block.type === "image" || block.text.length <= MAX_TEXT_KB * 1024))
        blocks.push(...attached);
      else leaveOut(`${path} is over ${MAX_TEXT_KB} KB.`);
    } catch (error) {
      if (signal.aborted || codeOf(error) === "call_refused") throw error;
      leaveOut(messageOf(error));
    }
  }
  return blocks;
}
