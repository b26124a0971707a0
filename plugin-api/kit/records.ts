import { UsageError } from "../errors.ts";
import { MAX_NESTING, TOO_DEEP } from "./limits.ts";

/** Whether a parsed JSON value is an object. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Follows own keys into a parsed JSON value. */
export function valueAt(value: unknown, keys: readonly string[]): unknown {
  return keys.reduce((at, key) => (isRecord(at) && Object.hasOwn(at, key) ? at[key] : undefined), value);
}

/** `{ a: { b: value } }` for the keys `a` and `b`. */
export function nestedAt(keys: readonly string[], value: unknown): Record<string, unknown> {
  if (keys.length > MAX_NESTING) throw new UsageError(`The key ${TOO_DEEP}.`, { code: "input_too_deep" });
  const [key = "", ...rest] = keys;
  return { [key]: rest.length > 0 ? nestedAt(rest, value) : value };
}

/** Nothing if `text` is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
