import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Unavailable, type Backend, type BackendOptions, type Policy } from "./backend.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** The arguments of sandbox-exec. The last rule that matches decides. Paths are parameters, so none is read as code. */
export function seatbeltArguments(policy: Policy, own: readonly string[]): string[] {
  const rules = [
    ...[...policy.writable, ...own].map((path) => ({ path, rule: "allow file-read* file-write*" })),
    ...policy.readOnly.map((path) => ({ path, rule: "allow file-read*" })),
    ...[...policy.readOnly, ...policy.absent].map((path) => ({ path, rule: "deny file-write*" })),
    ...policy.hidden.map((path) => ({ path, rule: "deny file-read-data file-write*" })),
  ].toSorted((a, b) => a.path.length - b.path.length);
  const profile = [
    BASE,
    ...rules.map(({ rule }, index) => `(${rule} (subpath (param "P${index}")))`),
    ...policy.pinned.map((_, index) => `(deny file-write-unlink (literal (param "P${rules.length + index}")))`),
  ];
  const paths = [...rules.map(({ path }) => path), ...policy.pinned];
  return ["-p", profile.join("\n"), ...paths.flatMap((path, index) => ["-D", `P${index}=${path}`])];
}

/** Rejects unless a write in the sandbox's own directory works and one beside it is refused. */
export async function openSeatbelt({ scratch, cache }: BackendOptions, program = SANDBOX_EXEC): Promise<Backend> {
  const tmp = join(scratch, "tmp");
  mkdirSync(tmp);
  const [inside, outside] = [join(tmp, "trial"), join(scratch, "trial")];
  const trial = seatbeltArguments({ writable: [], readOnly: [], hidden: [scratch], pinned: [tmp], absent: [] }, [tmp]);
  spawnSync(program, [...trial, "/bin/sh", "-c", 'echo >"$1"; echo >"$2"', "-", inside, outside], {
    cwd: "/",
    env: {},
  });
  if (!existsSync(inside) || existsSync(outside)) {
    throw new Unavailable(
      "sandbox-exec failed its self-test.",
      "Run tenon outside any other sandbox, or in a Linux container.",
    );
  }
  rmSync(inside);
  return {
    tmp,
    cache,
    async connect(listen) {
      const egress = await listen({ port: 0 });
      return { egress, port: egress.port ?? 0 };
    },
    // Commands are on the machine's own loopback already.
    forward: async () => {},
    wrap: ({ argv, env = {} }, policy) => ({
      argv: [program, ...seatbeltArguments(policy, [tmp, cache]), ...argv],
      env,
      descriptors: [],
    }),
    // They cannot be counted here. A sweep between commands would take the user's own changes for a command's.
    hasProcesses: () => false,
    close: async () => rmSync(scratch, { recursive: true, force: true }),
  };
}
