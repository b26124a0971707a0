import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Scope, TenonError } from "tenon/plugin-api";
import { Agent, RequestGuard, type RunResult, type Session } from "tenon/plugin-api/agent";
import { Terminal } from "tenon/plugin-api/cli";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Message } from "tenon/plugin-api/messages";
import { ProviderError } from "tenon/plugin-api/providers";
import { confine } from "./confine.ts";
import { faultsOf, type Fault } from "./faults.ts";
import type { ReadFile, Task } from "./tasks.ts";

const MAX_TURNS = 8;
const TOOLS = { select: ["read", "write", "edit", "bash"] };

export interface Trial {
  readonly task: Task;
  /** Why the task was failed, if it was. */
  readonly problem: string | undefined;
  readonly timedOut: boolean;
  /** Set by a failure that says nothing of the model, such as a wrong key. */
  readonly unreachable: TenonError | undefined;
  readonly calls: number;
  readonly faults: readonly Fault[];
  /** How long each reply took. */
  readonly repliesMs: readonly number[];
}

/** Gives the model one task, in a scratch directory and a session that are both gone afterwards. */
export async function runTrial(task: Task, parent: Scope, timeoutMs: number): Promise<Trial> {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "tenon-probe-")));
  let session: Session | undefined;
  try {
    // This makes it a project of its own, even if the temporary directory lies in another.
    mkdirSync(join(cwd, ".git"));
    for (const [path, content] of Object.entries(task.files ?? {})) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), content);
    }
    session = await parent.use(Agent).open({ cwd, target: { kind: "memory" }, settings: { tools: TOOLS } });
    return await attempt(task, session, cwd, timeoutMs);
  } finally {
    await session?.close();
    rmSync(cwd, { recursive: true, force: true });
  }
}

async function attempt(task: Task, session: Session, cwd: string, timeoutMs: number): Promise<Trial> {
  const read = readerOf(cwd);
  const outputs = confine(session.scope, cwd, task, read);
  const { messages, repliesMs } = record(session);
  const { timedOut, status, reply, error } = await promptWithin(session, task.prompt, timeoutMs);

  const answer = textOf(reply?.content ?? []).trim();
  const isRight = status === "done" && task.passed({ read, answer, outputs });
  const stoppedBy = timedOut ? `Not done in ${timeoutMs / 1000} s.` : error?.message;
  return {
    task,
    problem: isRight ? undefined : (stoppedBy ?? "The result is wrong."),
    timedOut,
    unreachable: isUnreachable(error) ? error : undefined,
    calls: messages.filter(({ role }) => role === "toolResult").length,
    faults: messages.flatMap(faultsOf),
    repliesMs,
  };
}

function isUnreachable(error: TenonError | undefined): boolean {
  if (!(error instanceof ProviderError)) return false;
  const isNetwork = error.status === undefined && error.cause !== undefined;
  return isNetwork || error.kind === "account" || (error.status === 404 && !/tool/i.test(error.message));
}

function readerOf(cwd: string): ReadFile {
  return (path) => {
    try {
      return readFileSync(join(cwd, path), "utf8").trimEnd();
    } catch {
      return undefined;
    }
  };
}

function record(session: Session): { messages: Message[]; repliesMs: number[] } {
  const [messages, repliesMs]: [Message[], number[]] = [[], []];
  session.subscribe((event) => {
    if (event.type !== "message_end") return;
    const { message } = event;
    messages.push(message);
    if (message.role === "assistant" && !["error", "aborted"].includes(message.stopReason))
      repliesMs.push(Date.now() - message.timestamp);
  });
  return { messages, repliesMs };
}

async function promptWithin(
  session: Session,
  prompt: string,
  timeoutMs: number,
): Promise<RunResult & { timedOut: boolean }> {
  const { scope } = session;
  let turns = 0;
  scope.on(RequestGuard, () => (++turns > MAX_TURNS ? { reason: `Not done in ${MAX_TURNS} turns.` } : undefined));
  const { signal } = scope.use(Terminal);
  const stop = (): void => void session.abort();
  let outage: ProviderError | undefined;
  // Another model's work, or a wait for a quota, would be scored as this model's.
  session.subscribe((event) => {
    if (event.type !== "model_fallback" && event.type !== "provider_stalled") return;
    outage ??= new ProviderError("account", event.errorMessage);
    stop();
  });
  const timer = setTimeout(stop, timeoutMs);
  signal.addEventListener("abort", stop);
  try {
    const result = await session.prompt(prompt);
    return { ...result, error: result.error ?? outage, timedOut: result.status === "aborted" };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}
