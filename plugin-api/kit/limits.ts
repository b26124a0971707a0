// The limits that all inputs share. docs/limits.md states them.
import { UsageError } from "../errors.ts";

export const MB = 2 ** 20;
export const MAX_FILE_BYTES = 16 * MB;
/** YAML is read about a hundred times slower than JSON. */
export const MAX_YAML_BYTES = 1 * MB;
/** Far below the depth at which code that walks a value runs out of stack. */
export const MAX_NESTING = 200;

export const TOO_DEEP = `is nested more than ${MAX_NESTING} levels deep`;

/** A value that holds itself is too deep as well. */
export function isTooDeep(value: unknown, room = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}

export function requireShallow(value: unknown, name: string): void {
  if (isTooDeep(value)) throw new UsageError(`${name} ${TOO_DEEP}.`, { code: "input_too_deep" });
}

export function requireSize(bytes: number, limit: number, name: string, remedy = "Make it smaller."): void {
  if (bytes <= limit) return;
  const size = limit < MB ? `${limit / 1024} KB` : `${limit / MB} MB`;
  throw new UsageError(`${name} is over ${size}.`, { code: "input_too_large", remedy });
}
