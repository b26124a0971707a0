// The part of a command line that goes with work which the daemon does later.
import { OwnRun, type SessionOptions } from "../agent.ts";
import { Args, Flags } from "../cli.ts";
import { UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import type { Scope } from "../scope.ts";
import { Settings, type SettingValues } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { startDeadline } from "./deadline.ts";
import { resolveTyped, workingDirectory } from "./paths.ts";
import { valueAt } from "./records.ts";

/** It is stored, so it holds no key. */
export interface Carried {
  readonly cwd: string;
  readonly settings: SettingValues;
  readonly flags: Readonly<Record<string, string>>;
}

const words = (text: string): string[] => text.split(" ");
export const SERVER_FLAGS = words("provider base-url api api-key-env");
const MODEL = [...SERVER_FLAGS, ...words("model thinking tool-protocol context-window max-tokens")];
const AS_FLAGS = [...MODEL, ...words("role name timeout")];
const AS_SETTINGS = words(
  "set preset permission-mode allow deny yes yolo sandbox add-dir tools exclude-tools no-builtin-tools no-tools " +
    "no-context-files max-cost max-turns planner-model reviewer-model intent profile",
);
const FOR_THE_COMMAND = words("cwd quiet debug");

const AddedDirectories = defineSetting<readonly string[]>("addDirs");

/** Throws for a flag that only a whole process can take. */
export function carryFlags(scope: Scope): Carried {
  const [args, settings, cwd] = [scope.use(Args), scope.use(Settings), workingDirectory(scope.use(Host).cwd)];
  const known = new Set([...AS_FLAGS, ...AS_SETTINGS, ...FOR_THE_COMMAND]);
  const other = [...scope.list(Flags).keys()].find((name) => args.has(name) && !known.has(name));
  if (other) {
    throw new UsageError(`--${other} cannot go with work that the daemon does.`, {
      code: "bad_flag",
      remedy: other === "api-key" ? "Use --api-key-env, or `tenon auth set`." : "Give it to `tenon daemon start`.",
    });
  }
  // A bad duration is told now, and not each time that the work starts.
  clearTimeout(startDeadline(args.string("timeout"), new AbortController()));
  const addDirs = args.has("add-dir") && settings.get(AddedDirectories).map((path) => resolveTyped(path, cwd));
  return {
    cwd,
    settings: { ...settings.fromFlags(), ...(addDirs && { addDirs }) },
    flags: Object.fromEntries(AS_FLAGS.filter((name) => args.has(name)).map((name) => [name, args.string(name) ?? ""])),
  };
}

/** Opens a session under the daemon's command line, with the carried flags on top. */
export function carriedOptions(
  { cwd, settings, flags }: Carried,
  runId: string,
): Required<Pick<SessionOptions, "cwd" | "settings" | "setUp">> {
  // The daemon's key is for the daemon's server.
  const hidden = SERVER_FLAGS.some((name) => name in flags) ? [...MODEL, "api-key"] : [];
  function setUp(scope: Scope): void {
    const daemons = scope.use(Args);
    const strings = (name: string): readonly string[] =>
      flags[name] === undefined ? (hidden.includes(name) ? [] : daemons.strings(name)) : [flags[name]];
    const string = (name: string): string | undefined => strings(name).at(-1);
    scope.provide(Args, { positionals: [], literals: [], strings, string, has: (name) => strings(name).length > 0 });
    scope.provide(OwnRun, { id: runId });
  }
  const namesMode = valueAt(settings, ["permissions", "mode"]) !== undefined;
  return { cwd, settings: { ...(namesMode && { yolo: false }), ...settings }, setUp };
}
