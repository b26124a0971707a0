import { compareVersions, fullName, globMatches } from "tenon/plugin-api/kit/model-names";
import type { Listing } from "./directory.ts";

/** Case, and the difference between `4.5`, `4-5` and `4 5`, do not count. */
const plain = (text: string): string => text.toLowerCase().replace(/[\s._:-]+/g, "-");

export const isChat = ({ type = "chat" }: Listing): boolean => type === "chat";

export function exactMatches(name: string, models: readonly Listing[]): Listing[] {
  return models.filter((model) => model.id.toLowerCase() === name.toLowerCase());
}

/** Models whose id, name or provider holds each word of `name`, the likeliest first. */
export function looseMatches(name: string, models: readonly Listing[], preferred: readonly string[] = []): Listing[] {
  const words = name.trim().split(/\s+/).map(plain);
  const isPreferred = (model: Listing): number => Number(preferred.includes(fullName(model)));
  return models
    .filter((model) => words.every((word) => plain(`${fullName(model)} ${model.name ?? ""}`).includes(word)))
    .toSorted((a, b) => isPreferred(b) - isPreferred(a) || compareVersions(b.id, a.id) || a.id.length - b.id.length);
}

/** What one pattern of `--models` names: every match of a glob, or else the best match at each provider. */
export function scopeMatches(name: string, models: readonly Listing[], preferred: readonly string[]): Listing[] {
  const named = models.filter((model) => globMatches(name, model));
  if (named.length > 0 || /[*?]/.test(name)) return looseMatches("", named, preferred);
  const loose = looseMatches(name, models, preferred);
  return loose.filter((model) => loose.find(({ provider }) => provider === model.provider) === model);
}
