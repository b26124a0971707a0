// Turns the data of genai-prices (Pydantic, MIT licence) into our table. The build and `update --models` share it.
import type { ConditionalPrice, MatchLogic, ModelInfo, ModelPrice, Provider } from "@pydantic/genai-prices";
import type { TokenCounts } from "tenon/plugin-api/messages";
import type { PriceRule, Row, Table } from "./table.ts";

const NOT_FOR_CHAT =
  /embed|whisper|tts|transcribe|audio|realtime|voice|sonic|moderation|guard|ocr|orpheus|[-.]live|search|computer-use|turbo-instruct|^(ada|babbage|curie|davinci|text-|ft:)|\.ft-/;
/** Price groups that are not ids, ids without their vendor, and models that only a cloud platform serves. */
const NOT_OFFERED =
  /^aws (regional\.|global\.anthropic\..*(?<!\d{8})-v1:0$)|^openai .*:extended$|^openrouter [^/]*$|^google (claude|gemini-(flash|pro)-1)|^mistral .*(:free|-instruct|-instruct-2501)$/;

const escape = (text: string): string => text.toLowerCase().replace(/[^\w/-]/g, "\\$&");

function toPattern(logic: MatchLogic): string {
  if ("or" in logic) return logic.or.map(toPattern).join("|");
  if ("and" in logic) return `^${logic.and.map((part) => `(?=.*?(?:${toPattern(part)}))`).join("")}`;
  if ("equals" in logic) return `^${escape(logic.equals)}$`;
  if ("starts_with" in logic) return `^${escape(logic.starts_with)}`;
  if ("ends_with" in logic) return `${escape(logic.ends_with)}$`;
  return "contains" in logic ? escape(logic.contains) : logic.regex;
}

function pricesAbove(prices: ModelPrice, tokens: number): TokenCounts {
  const at = (key: string): number | undefined => {
    const price = prices[key];
    return typeof price === "object"
      ? (price.tiers.findLast(({ start }) => start <= tokens)?.price ?? price.base)
      : price;
  };
  const input = at("input_mtok") ?? 0;
  return {
    input,
    output: at("output_mtok") ?? 0,
    cacheRead: at("cache_read_mtok") ?? input,
    cacheWrite: at("cache_write_mtok") ?? input,
  };
}

function toRule({ constraint, prices }: ConditionalPrice): PriceRule {
  const starts = Object.values(prices).flatMap((price) =>
    typeof price === "object" ? price.tiers.map(({ start }) => start) : [],
  );
  const tiers = [...new Set(starts)]
    .toSorted((a, b) => a - b)
    .map((start) => ({ inputTokensAbove: start, ...pricesAbove(prices, start) }));
  return {
    ...pricesAbove(prices, 0),
    ...(tiers.length > 0 && { tiers }),
    ...(constraint && "start_date" in constraint && { from: constraint.start_date }),
    ...(constraint &&
      "start_time" in constraint && {
        daily: [constraint.start_time.slice(0, 8), constraint.end_time.slice(0, 8)] as const,
      }),
  };
}

function toRow(
  { id, name, match, context_window: contextWindow, prices, deprecated }: ModelInfo,
  provider: string,
): Row {
  const unlisted = deprecated || NOT_OFFERED.test(`${provider} ${id}`);
  const pattern = new RegExp(toPattern(match));
  return {
    // Mistral's rows are named after a family, which the API knows only by its alias.
    id: provider === "mistral" && pattern.source.includes(`^${id}-latest$`) ? `${id}-latest` : id,
    name,
    match: pattern.source,
    contextWindow,
    prices: (Array.isArray(prices) ? prices : [{ prices }]).map(toRule),
    ...(unlisted && { unlisted }),
  };
}

/** Throws if `source` is not in the expected form. */
export function convert(source: readonly Provider[], wanted: readonly string[], basis: string): Table {
  const rows = source
    .filter(({ id }) => wanted.includes(id))
    .map(({ id, models }) => [
      id,
      JSON.stringify(models.filter((model) => !NOT_FOR_CHAT.test(model.id)).map((model) => toRow(model, id))),
    ]);
  if (rows.length === 0) throw new Error("it has none of the providers that tenon knows");
  return { basis, rows: Object.fromEntries(rows) };
}
