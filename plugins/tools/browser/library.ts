// playwright-core is 14 MB, so it is installed when the browser is first used.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { BrowserType } from "playwright-core";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { dataDirectory, installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { runProgram } from "tenon/plugin-api/kit/program";
import { askToConnect } from "tenon/plugin-api/kit/routes";

const NAME = "playwright-core";
export const PLAYWRIGHT_VERSION = "1.66.1";

/** A checkout of tenon has its own copy. */
export async function loadChromiumDriver(scope: Scope, signal: AbortSignal): Promise<BrowserType> {
  const data = dataDirectory(scope.use(Host).home, "browser");
  const installed = join(data, PLAYWRIGHT_VERSION);
  const root = [installationRoot(), installed].find((directory) => existsSync(join(directory, "node_modules", NAME)));
  if (root === undefined) await install(data, installed, scope, signal);
  const library: typeof import("playwright-core") = createRequire(join(root ?? installed, "package.json"))(NAME);
  return library.chromium;
}

/** The directory appears whole or not at all. */
async function install(data: string, installed: string, scope: Scope, signal: AbortSignal): Promise<void> {
  const spec = `${NAME}@${PLAYWRIGHT_VERSION}`;
  const failure = (why: string): Error =>
    new TenonError(`The browser needs ${spec}, which was not installed: ${why}`, {
      code: "browser_failed",
      remedy: `The user can run: npm install --prefix ${installed} ${spec}`,
    });
  const effects = [{ kind: "net" as const, host: "registry.npmjs.org" }];
  const refusal = await askToConnect({ name: "browser", input: { install: spec }, effects, signal }, scope);
  if (refusal) throw failure(refusal.reason);
  mkdirSync(data, { recursive: true });
  const cwd = mkdtempSync(join(data, "new-"));
  try {
    const argv = ["npm", "install", "--prefix", cwd, "--ignore-scripts", "--no-audit", "--no-fund", spec] as const;
    const { code, stderr } = await runProgram({ argv, cwd, owner: scope, signal });
    if (code !== 0) throw failure(stderr.slice(-1000));
    if (!existsSync(installed)) renameSync(cwd, installed);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
