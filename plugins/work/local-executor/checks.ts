import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { stripVTControlCharacters } from "node:util";
import { Settings } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { shortened } from "tenon/plugin-api/kit/text";
import { UNATTENDED } from "tenon/plugin-api/kit/shell-tool";
import { Permissions, ReadablePaths } from "tenon/plugin-api/permissions";
import { Processes } from "tenon/plugin-api/processes";
import type { ChecksJob, JobContext } from "tenon/plugin-api/task-executor";
import { OrchestratorSettings, type Check, type CheckResult } from "tenon/plugin-api/tasks";
import { Threads } from "tenon/plugin-api/threads";
import { limit } from "./limits.ts";

const MAX_OUTPUT = 12_000;
const MATCH_TIMEOUT_MS = 2000;

/** A model wrote the pattern, and some patterns never finish. */
function matches(pattern: string, output: string): boolean {
  try {
    return runInNewContext("new RegExp(pattern, 'm').test(output)", { pattern, output }, { timeout: MATCH_TIMEOUT_MS });
  } catch {
    return false;
  }
}

async function runCheck(
  check: Check,
  job: ChecksJob,
  { scope, log }: Session,
  signal: AbortSignal,
): Promise<CheckResult> {
  const { command, exitCode: wanted = 0 } = check;
  // It was allowed when the task was made. A deny rule may have come since.
  const request = { name: "bash", effects: [{ kind: "run", command, shell: "bash" }], signal } as const;
  const denial = !job.isOwn && scope.has(Permissions) && (await (await scope.load(Permissions)).denial(request, scope));
  if (denial) return { check, passed: false, exitCode: null, output: denial.reason };

  const { checkTimeoutMs } = scope.use(Settings).get(OrchestratorSettings);
  const [deadline, outputFile] = [
    AbortSignal.timeout(checkTimeoutMs),
    join(log.outputDir, `check-${randomHex(12)}.log`),
  ];
  const { exit } = await scope.use(Processes).run({
    argv: [job.shell ?? "bash", "-c", command],
    cwd: job.place.cwd,
    env: { ...UNATTENDED, PWD: job.place.cwd, TENON_MAIN_CHECKOUT: job.place.root },
    owner: scope,
    confine: {},
    signal: AbortSignal.any([signal, deadline]),
    outputFile,
  });
  const { code, notes = [] } = await exit;
  const text = existsSync(outputFile) ? stripVTControlCharacters(readFileSync(outputFile, "utf8")) : "";
  rmSync(outputFile, { force: true });
  signal.throwIfAborted();
  const exitCode = deadline.aborted ? null : code;
  // From 126 up, it could not be run or was killed, which reproduces nothing.
  const isRight = check.fails ? exitCode !== null && exitCode > 0 && exitCode < 126 : exitCode === wanted;
  const passed = isRight && (check.output === undefined || matches(check.output, text));
  const timeout = deadline.aborted ? [`It was stopped after ${checkTimeoutMs / 1000} s.`] : [];
  return { check, passed, exitCode, output: [shortened(text.trimEnd(), MAX_OUTPUT), ...timeout, ...notes].join("\n") };
}

/** They run in a thread that is never prompted, which gives them a worker's workspace, sandbox and rules. */
export async function runChecks(job: ChecksJob, { scope, signal }: JobContext): Promise<CheckResult[]> {
  if (job.checks.length === 0) return [];
  const thread = await scope.use(Threads).open(scope, {
    role: "worker",
    label: `checks of ${job.taskId}`,
    cwd: job.place.cwd,
    throwaway: true,
    unattended: true,
    setUp(own) {
      // A profile's check may be one of tenon's commands, and tenon may lie in the /tmp that the sandbox hides.
      own.contribute(ReadablePaths, "tenon", { paths: [installationRoot(), process.execPath] });
      return limit(own, job);
    },
  });
  try {
    const results: CheckResult[] = [];
    for (const check of job.checks) results.push(await runCheck(check, job, thread, signal));
    return results;
  } finally {
    await thread.close();
  }
}
