import { Redaction } from "../redaction.ts";
import type { Scope } from "../scope.ts";

/** A JSON value without the secrets in it. The executor loads the service, so every session has it running. */
export function redacted<T>(scope: Scope, value: T): T {
  return scope.has(Redaction) ? scope.use(Redaction).redactJson(value) : value;
}
