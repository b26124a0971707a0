// Libraries that are too large to come with tenon are installed under its home, when they are first needed.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TenonError } from "../errors.ts";
import { Host } from "../host.ts";
import type { Awaitable, Refusal, Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { dataDirectory } from "./plugin-paths.ts";
import { runProgram } from "./program.ts";
import { withoutSecrets } from "./secret-patterns.ts";

const NpmCommand = defineSetting<[string, ...string[]] | undefined>("npmCommand");
const Offline = defineSetting<boolean | undefined>("offline");

export interface Libraries {
  readonly plugin: string;
  /** Names their directory, so it must change when `specs` do. */
  readonly version: string;
  /** Each as `name@version`. */
  readonly specs: readonly string[];
  readonly signal: AbortSignal;
  /** Called only if they are missing. */
  readonly beforeInstall: () => Awaitable<Refusal | void>;
}

/** Resolves to the directory that has their `node_modules`. It appears whole or not at all, and no script is run. */
export async function installOnce(scope: Scope, libraries: Libraries): Promise<string> {
  const { plugin, version, specs, signal, beforeInstall } = libraries;
  const [settings, data] = [scope.use(Settings), dataDirectory(scope.use(Host).home, plugin)];
  const installed = join(data, version);
  if (existsSync(join(installed, "node_modules"))) return installed;
  const failure = (why: string): Error =>
    new TenonError(withoutSecrets(`The ${plugin} plugin's libraries were not installed: ${why}`), {
      code: "install_failed",
      remedy: `To do it by hand: npm install --ignore-scripts --prefix ${installed} ${specs.join(" ")}`,
    });
  if (settings.get(Offline)) throw failure("tenon is offline.");
  const refusal = await beforeInstall();
  if (refusal) throw failure(refusal.reason);
  mkdirSync(data, { recursive: true });
  const cwd = mkdtempSync(join(data, "new-"));
  try {
    const npm = settings.get(NpmCommand) ?? ["npm"];
    const argv = [...npm, "install", "--prefix", cwd, "--ignore-scripts", "--no-audit", "--no-fund", ...specs] as const;
    const { code, stderr } = await runProgram({ argv, cwd, owner: scope, signal });
    if (code !== 0) throw new Error(stderr.trim().slice(-1000));
    if (!existsSync(join(installed, "node_modules"))) renameSync(cwd, installed);
    return installed;
  } catch (error) {
    throw failure(messageOf(error));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
