import { createPatch } from "diff";

const MAX_DIFF_CHARACTERS = 200_000;

/** The line ending that most lines of a text have. */
export function lineEndingOf(text: string): "\n" | "\r\n" {
  const count = (ending: string): number => text.split(ending).length - 1;
  return text.includes("\r\n") && count("\r\n") * 2 > count("\n") ? "\r\n" : "\n";
}

/** A unified diff for frontends to show, or nothing where it would be too slow or too long. */
export function diffOf(name: string, before: string, after: string): string | undefined {
  const patch = createPatch(name, before, after, undefined, undefined, { context: 3, maxEditLength: 1000 });
  return patch !== undefined && patch.length <= MAX_DIFF_CHARACTERS ? patch.slice(patch.indexOf("--- ")) : undefined;
}
