import { compareVersions } from "tenon/plugin-api/kit/model-names";

const DATE = /\d{4}-?\d\d-?\d\d/;

interface Parts {
  readonly family: string | undefined;
  /** The other words, in any order: `sonnet`, `mini`, `120b`. */
  readonly variant: string;
  readonly version: string;
  readonly date: string;
}

function partsOf(id: string): Parts {
  const tokens = id
    .toLowerCase()
    .replace(DATE, "")
    .replace(/-v\d+:\d+$/, "")
    .split(/[-._/]+/)
    .filter((token) => !["", "latest", "preview"].includes(token));
  // `o3`, `v4` and `4o` are versions, and `120b` is a size.
  const isVersion = (token: string): boolean => /^[a-z]?\d+$|^\d+o$/.test(token);
  const [family, ...rest] = tokens.filter((token) => !isVersion(token));
  const version = tokens.filter(isVersion).join("-");
  const prefix = /^[a-z]\d/.exec(tokens[0] ?? "")?.[0].charAt(0);
  const words = prefix ? [family, ...rest] : rest;
  return {
    family: prefix ?? family,
    variant: words.toSorted().join(" "),
    version,
    date: DATE.exec(id)?.[0].replaceAll("-", "") ?? "",
  };
}

/** An id without a date follows the latest snapshot by itself, so no date is newer than it. */
function compare(a: Parts, b: Parts): number {
  return compareVersions(a.version, b.version) || (a.date && b.date ? a.date.localeCompare(b.date) : 0);
}

export interface Successors {
  /** The newest model of the same family and variant. */
  readonly confident: string | undefined;
  /** The newest of each other variant, where that is newer. */
  readonly candidates: readonly string[];
}

export function successorsOf(id: string, available: readonly string[]): Successors {
  const current = partsOf(id);
  const newer = available
    .map((other) => ({ ...partsOf(other), id: other }))
    .filter((other) => current.version !== "" && other.family === current.family && compare(other, current) > 0)
    .toSorted((a, b) => compare(b, a) || a.id.length - b.id.length);
  const newest = newer.filter((model) => newer.find(({ variant }) => variant === model.variant) === model);
  return {
    confident: newest.find(({ variant }) => variant === current.variant)?.id,
    candidates: newest
      .filter(({ variant }) => variant !== current.variant)
      .map((model) => model.id)
      .slice(0, 5),
  };
}
