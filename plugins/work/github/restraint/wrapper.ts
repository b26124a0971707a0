// The program that a task's commands find as `gh`. It runs by itself, so it has only `process` to go by.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { constants, homedir } from "node:os";
import { delimiter, join } from "node:path";
import { argv, env, exit, stderr } from "node:process";
import { mapIn, mergeInGh, refusalOf } from "./merges.ts";

function fail(message: string, code = 1): never {
  stderr.write(`${message}\n`);
  return exit(code);
}

let input: Buffer | undefined;

function read(path: string): string {
  if (path === "-" || path === "/dev/stdin") return (input ??= readFileSync(0)).toString();
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) fail(`Refused: ${path} cannot be checked for a merge. Use a file or stdin.`);
  return stats ? readFileSync(path, "utf8") : "";
}

const configs = env["GH_CONFIG_DIR"] || join(env["XDG_CONFIG_HOME"] || join(homedir(), ".config"), "gh");
const config = join(configs, "config.yml");
const aliases = existsSync(config) ? mapIn(readFileSync(config, "utf8"), "aliases") : {};
const args = argv.slice(2);
const merge = mergeInGh(args, { aliases, read });
if (merge) fail(refusalOf(merge));

// Where tenon runs inside tenon, there are several wrappers on the PATH.
const directory = (env["PATH"] ?? "")
  .split(delimiter)
  .find((each) => existsSync(join(each, "gh")) && !existsSync(join(each, "gh-wrapper.cjs")));
if (directory === undefined) fail("gh: command not found", 127);

// Without a token in its environment, gh would take the user's from the system's keyring.
const tokens = { GH_TOKEN: env["GITHUB_TOKEN"] ?? "withheld", GH_ENTERPRISE_TOKEN: "withheld" };
const { status, signal, error } = spawnSync(join(directory, "gh"), args, {
  env: { ...tokens, ...env },
  stdio: [input ? "pipe" : "inherit", "inherit", "inherit"],
  ...(input && { input }),
});
if (status === null && !signal) fail(`gh: ${error?.message}`, 126);
exit(signal ? 128 + constants.signals[signal] : status);
