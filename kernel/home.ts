import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";

export function homeOf(env: Environment): string {
  return env["TENON_HOME"] ? resolveTyped(env["TENON_HOME"], ".") : join(homedir(), ".tenon");
}
