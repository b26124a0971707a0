import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "tenon/plugin-api";

export function homeOf(env: Environment): string {
  return env["TENON_HOME"] ? resolve(env["TENON_HOME"]) : join(homedir(), ".tenon");
}
