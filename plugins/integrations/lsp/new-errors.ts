import type { Problem } from "./diagnostics.ts";

export interface Finding extends Problem {
  /** The text of its line. */
  readonly source: string;
}

const kindOf = ({ path, message }: Finding): string => `${path}\0${message}`;

/** Each of `known` cancels one of `found` that has its key. Returns what is left of both. */
function cancel(
  found: readonly Finding[],
  known: readonly Finding[],
  keyOf: (finding: Finding) => string,
): [Finding[], Finding[]] {
  const unused = new Map(known.map((finding): [string, Finding[]] => [keyOf(finding), []]));
  for (const finding of known) unused.get(keyOf(finding))?.push(finding);
  const left = found.filter((finding) => !unused.get(keyOf(finding))?.pop());
  return [left, [...unused.values()].flat()];
}

/** An old error stays old when its line moves, and when its line is edited. */
export function newErrors(before: readonly Finding[], after: readonly Finding[]): Finding[] {
  const [changed, gone] = cancel(after, before, (finding) => `${kindOf(finding)}\0${finding.source.trim()}`);
  return cancel(changed, gone, kindOf)[0];
}

/** Those of `now` that are among `reported`. */
export function remaining(reported: readonly Finding[], now: readonly Finding[]): Finding[] {
  const others = new Set(newErrors(reported, now));
  return now.filter((finding) => !others.has(finding));
}
