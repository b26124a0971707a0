// playwright-core is 14 MB, so it is installed when the browser is first used.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { BrowserType } from "playwright-core";
import type { Refusal, Scope } from "tenon/plugin-api";
import { installOnce } from "tenon/plugin-api/kit/install-once";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { askToConnect } from "tenon/plugin-api/kit/routes";

const NAME = "playwright-core";
export const PLAYWRIGHT_VERSION = "1.66.1";

/** A checkout of tenon has its own copy. */
export async function loadChromiumDriver(scope: Scope, signal: AbortSignal): Promise<BrowserType> {
  const specs = [`${NAME}@${PLAYWRIGHT_VERSION}`];
  const effects = [{ kind: "net" as const, host: "registry.npmjs.org" }];
  const beforeInstall = (): Promise<Refusal | undefined> =>
    askToConnect({ name: "browser", input: { install: specs[0] }, effects, signal }, scope);
  const root = existsSync(join(installationRoot(), "node_modules", NAME))
    ? installationRoot()
    : await installOnce(scope, { plugin: "browser", version: PLAYWRIGHT_VERSION, specs, beforeInstall, signal });
  const library: typeof import("playwright-core") = createRequire(join(root, "package.json"))(NAME);
  return library.chromium;
}
