import { existsSync } from "node:fs";
import { Args } from "../cli.ts";
import { Host } from "../host.ts";
import type { Scope } from "../scope.ts";
import { resolveTyped } from "./paths.ts";

/** The command line's prompts, and the absolute paths of its `@file` arguments. */
export function promptWords(scope: Scope): { readonly files: string[]; readonly texts: string[] } {
  const { positionals, literals } = scope.use(Args);
  const words = [...positionals.filter((word) => word !== "-"), ...literals].filter((word) => word.trim());
  const pathOf = (word: string): string => resolveTyped(word.slice(1), scope.use(Host).cwd);
  // "@team asked for this" is a sentence, unless a file really has that name.
  const isFile = (word: string): boolean => /^@\S+$/.test(word) || (/^@./.test(word) && existsSync(pathOf(word)));
  return { files: words.filter(isFile).map(pathOf), texts: words.filter((word) => !isFile(word)) };
}
