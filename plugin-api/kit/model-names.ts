import type { ModelInfo, ModelPolicy, ThinkingLevel } from "../models.ts";
import type { Choice } from "../ui.ts";
import { isThinkingLevel } from "./thinking.ts";

export interface ModelName {
  readonly provider: string;
  readonly id: string;
}

export const fullName = ({ provider, id }: ModelName): string => `${provider}/${id}`;

/** Takes a `:level` off the end. Any other suffix, as in `qwen3:8b`, is part of the name. */
export function splitLevel(pattern: string): { readonly name: string; readonly level?: ThinkingLevel } {
  const [, name = "", level] = /^(.+):([a-z]+)$/.exec(pattern) ?? [];
  return isThinkingLevel(level) ? { name, level } : { name: pattern };
}

/** Whether a glob matches `provider/id` or `id`, in any case. `*` crosses slashes, since ids hold them. */
export function globMatches(glob: string, model: ModelName): boolean {
  const source = glob.replace(/\*+|\W/g, (mark) => (mark[0] === "*" ? ".*" : mark === "?" ? "." : `\\${mark}`));
  const pattern = new RegExp(`^${source}$`, "i");
  return pattern.test(fullName(model)) || pattern.test(model.id);
}

/** Why a policy hides a model, or nothing if it does not. */
export function hiddenBy({ allow, deny }: ModelPolicy, model: ModelName): string | undefined {
  const denied = deny.find((glob) => globMatches(glob, model));
  if (denied !== undefined) return `deny ${denied}`;
  return allow.length === 0 || allow.some((glob) => globMatches(glob, model)) ? undefined : `allow ${allow.join(", ")}`;
}

/** Orders ids by the numbers in them, so that `x-4-10` comes after `x-4-9` and `x-5` after both. */
export function compareVersions(a: string, b: string): number {
  const numbers = (id: string): number[] => [...id.replace(/-?\d{8}|\d{4}-\d\d-\d\d/, "").matchAll(/\d+/g)].map(Number);
  const [left, right] = [numbers(a), numbers(b)];
  const differing = [...left, ...right].findIndex((_, index) => left[index] !== right[index]);
  return differing < 0 ? 0 : (left[differing] ?? -1) - (right[differing] ?? -1);
}

/** A number of tokens, as `128K` or `1M`. */
export const shortCount = (count: number | undefined): string =>
  count === undefined ? "?" : count >= 1e6 ? `${+(count / 1e6).toFixed(1)}M` : `${Math.round(count / 1000)}K`;

/** A model as a picker offers it. */
export function modelChoice(model: ModelInfo & ModelName): Choice {
  const { contextWindow, cost, reasoning } = model;
  const traits = [
    contextWindow && shortCount(contextWindow),
    cost && `$${cost.input} in, $${cost.output} out`,
    reasoning && "thinks",
  ];
  return { value: fullName(model), label: fullName(model), detail: traits.filter(Boolean).join(" · ") };
}
