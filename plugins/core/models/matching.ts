import { compareVersions, fullName, hiddenBy } from "tenon/plugin-api/kit/model-names";
import type { ModelPolicy } from "tenon/plugin-api/models";
import type { Listing } from "./directory.ts";

/** Case, and the difference between `4.5`, `4-5` and `4 5`, do not count. */
const plain = (text: string): string => text.toLowerCase().replace(/[\s._:-]+/g, "-");

/** The 120 of `gpt-oss-120b` is no version. */
const withoutSize = (id: string): string => id.replace(/[\d.x]+b\b/gi, "");

export const isChat = ({ type = "chat" }: Listing): boolean => type === "chat";

export const allowed = (models: readonly Listing[], policy: ModelPolicy): Listing[] =>
  models.filter((model) => isChat(model) && !hiddenBy(policy, model));

export function exactMatches(name: string, models: readonly Listing[]): Listing[] {
  return models.filter((model) => model.id.toLowerCase() === name.toLowerCase());
}

/** Models whose id is `name` but for punctuation, a suffix that names no variant, or a tag such as `:8b`. */
export function respellings(name: string, models: readonly Listing[]): Listing[] {
  const without = (ending: RegExp): Listing[] =>
    models.filter(({ id }) => plain(id.replace(ending, "")) === plain(name));
  return [/$/, /[-:](latest|preview|0)$/, /:.*/].map(without).find((found) => found.length > 0) ?? [];
}

/** A word may stop short, but `mini` is not in `gemini`, nor `20b` in `120b`, nor `4-1` in `4-10`. */
function wordPattern(word: string): RegExp {
  const before = /^\d/.test(word) ? "(?<!\\d)" : /^[a-z]/.test(word) ? "(?<![a-z])" : "";
  return new RegExp(before + word.replace(/\W/g, "\\$&") + (/\d$/.test(word) ? "(?!\\d)" : ""));
}

/** Models whose id, name or provider holds each word of `name`, the likeliest first. */
export function looseMatches(name: string, models: readonly Listing[], preferred: readonly string[] = []): Listing[] {
  const words = name.trim().split(/\s+/).map(plain).map(wordPattern);
  const isPreferred = (model: Listing): number => Number(preferred.includes(fullName(model)));
  return models
    .filter((model) => words.every((word) => word.test(plain(`${fullName(model)} ${model.name ?? ""}`))))
    .toSorted(
      (a, b) =>
        isPreferred(b) - isPreferred(a) ||
        compareVersions(withoutSize(b.id), withoutSize(a.id)) ||
        compareVersions(b.id, a.id) ||
        a.id.length - b.id.length,
    );
}
