import { oneLine } from "tenon/plugin-api/kit/text";
import type { Source } from "tenon/plugin-api/models";

const MAX_RESULTS = 10;

export interface Result extends Source {
  readonly excerpt?: string;
}

/** A numbered list that has each URL once. */
export function listOf(results: readonly Result[]): string {
  return [...new Map(results.map((result) => [result.url, result])).values()]
    .slice(0, MAX_RESULTS)
    .map(({ title, url, excerpt }, index) =>
      [`${index + 1}. ${oneLine(title, 200)}`, oneLine(url, 2000), oneLine(excerpt ?? "", 500)]
        .filter(Boolean)
        .join("\n   "),
    )
    .join("\n");
}
