import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { Host, messageOf, type Scope } from "tenon/plugin-api";
import { redacted } from "tenon/plugin-api/kit/redacted";

const MAX_BYTES = 5 * 1024 * 1024;

export type Log = (text: string) => void;

/** Appends to mcp.log. A log that cannot be written stops nothing. */
export function logOf(server: string, scope: Scope): Log {
  const host = scope.use(Host);
  const file = join(host.home, "mcp.log");
  return (text) => {
    try {
      mkdirSync(host.home, { recursive: true, mode: 0o700 });
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(file, `${file}.1`);
      const entry = `${new Date().toISOString()} ${server}: ${redacted(scope, text).trimEnd()}\n`;
      appendFileSync(file, entry, { mode: 0o600 });
    } catch (error) {
      host.debug(`Cannot write ${file}: ${messageOf(error)}`);
    }
  };
}
