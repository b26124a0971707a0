import { basename } from "node:path";
import type { Policy } from "./backend.ts";

const ASK = "If it is needed, run the command again with";

/** Says why a command may have failed, from the end of its output. */
export function explainFailure(output: string, { hidden }: Policy): string[] {
  const isDenied = /permission denied|EACCES|not permitted|EPERM/i.test(output);
  const mayBeHidden = isDenied || /no such file|ENOENT/i.test(output);
  const masked = mayBeHidden
    ? hidden
        .toSorted((a, b) => basename(b).length - basename(a).length)
        .find(
          (path) =>
            output.includes(basename(path).startsWith(".") ? basename(path) : path) ||
            (isDenied && output.includes(`${basename(path)}:`)),
        )
    : undefined;
  if (masked) return [`The sandbox hides ${masked}, which may hold secrets. ${ASK} that in access.paths.`];
  if (/read-only file system|EROFS|resource busy|EBUSY|could not (?:write|lock) config/i.test(output)) {
    return [
      "The sandbox allows writes only in the workspace and $TMPDIR, and not to git's config and hooks, .tenon or plugins. " +
        `${ASK} the path in access.paths.`,
    ];
  }
  if (isDenied && /sock|listen|connect/i.test(output)) {
    return [`The sandbox allows no Unix sockets. ${ASK} access.unsandboxed.`];
  }
  if (/network is unreachable|ENETUNREACH|EAI_AGAIN|could not resolve host|failure in name resolution/i.test(output)) {
    return [`The sandbox reaches the network only through $HTTPS_PROXY. ${ASK} access.unsandboxed.`];
  }
  if (/ECONNREFUSED|connection refused|failed to connect to (?:localhost|127\.)/i.test(output)) {
    return [`The sandbox has its own loopback, without the user's servers. ${ASK} access.unsandboxed.`];
  }
  return [];
}
