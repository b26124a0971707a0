import { Host, messageOf, TenonError, type Scope } from "tenon/plugin-api";
import { DoctorChecks, type Diagnosis } from "tenon/plugin-api/doctor";
import { Http } from "tenon/plugin-api/http";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { Workspace } from "tenon/plugin-api/workspace";

const LIMIT_MS = 60_000;

const CLOSED: Http = {
  request: () =>
    Promise.reject(new TenonError("The network was not asked.", { code: "offline", remedy: "Add --network." })),
};

export type Result = Diagnosis & { readonly check: string };

export function failureOf(error: unknown): Diagnosis {
  const remedy = error instanceof TenonError ? error.remedy : undefined;
  return {
    status: "fail",
    text: messageOf(error),
    fix: remedy ?? "Install tenon, or the plugin that has this check, again.",
  };
}

/** Runs every check at once, each in a scope of its own. */
export async function examine(parent: Scope, network: boolean, stop: AbortSignal): Promise<Result[]> {
  const host = parent.use(Host);
  const cwd = workingDirectory(host.cwd);
  const checks = [...parent.list(DoctorChecks).values()].map(async (entry) => {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(LIMIT_MS)]);
    const [scope, warnings] = [parent.child(), [] as Diagnosis[]];
    scope.provide(Host, {
      ...host,
      warn: (text) => void warnings.push({ status: "warn", text, fix: "Correct it, or remove it." }),
    });
    if (!scope.has(Workspace)) scope.provide(Workspace, { cwd, root: projectRoot(cwd), roots: [projectRoot(cwd)] });
    if (!network) scope.provide(Http, CLOSED);
    const running = entry.load().then((check) => check({ scope, network, signal }));
    const found = await unlessAbandoned(running, signal, 0).catch((error: unknown) => [failureOf(error)]);
    await scope.dispose();
    return [...found, ...warnings].map((diagnosis) => ({ check: entry.name, ...diagnosis }));
  });
  return redacted(parent, (await Promise.all(checks)).flat());
}
