import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Flags } from "tenon/plugin-api/cli";
import { tenonArgv } from "tenon/plugin-api/kit/plugin-paths";

/** How a daemon is started. */
export interface Launch {
  readonly cwd: string;
  readonly flags: readonly string[];
}

/** With the flags of this command line. */
export function launchOf(scope: Scope): Launch {
  const args = scope.use(Args);
  const all = new Map([...scope.list(Flags)].map(([name, { data }]) => [name, data.type === "boolean"]));
  all.set("host", false).set("port", false).delete("cwd");
  const flags = [...all].flatMap(([name, isSwitch]) =>
    args.strings(name).map((value) => (isSwitch ? `--${name}` : `--${name}=${value}`)),
  );
  return { cwd: scope.use(Host).cwd, flags };
}

export function argvOf({ flags }: Launch): [string, ...string[]] {
  if (flags.some((flag) => flag.startsWith("--api-key="))) {
    throw new UsageError("A key on the daemon's command line could be read for as long as it runs.", {
      code: "bad_flag",
      remedy: "Use --api-key-env, or `tenon auth set`.",
    });
  }
  return [...tenonArgv(), "daemon", "start", "--foreground", ...flags];
}
