// When a tick is due, and what it says. The gateway's heartbeat and --autonomous are both this loop.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, explain, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { capsInForce } from "tenon/plugin-api/kit/caps";
import { QUIET } from "tenon/plugin-api/kit/channel-links";
import { isInside } from "tenon/plugin-api/kit/paths";
import { localTime } from "tenon/plugin-api/kit/time";
import { readUserFile } from "tenon/plugin-api/kit/user-files";

export const Heartbeat = defineSetting<{
  readonly intervalSeconds: number;
  readonly idleSeconds: number;
  readonly activeHours?: string;
  readonly deliver?: string;
}>("heartbeat");

const MAX_FILE_BYTES = 65_536;

export interface Sleeper {
  readonly root: string;
  readonly signal: AbortSignal;
  /** The time of the next tick. It is asked again and again, so it may move. */
  dueAt(): number;
  /** What a tick says if there is no HEARTBEAT.md. Without it, the tick is skipped. */
  fallback?(): string | undefined;
  /** Called for each tick that is due, with nothing if it is skipped. */
  wake(prompt: string | undefined): Promise<unknown>;
  report(problem: string): void;
}

export function demandBudget(scope: Scope, what: string): void {
  if (capsInForce(scope).length > 0) return;
  throw new UsageError(`${what} runs only under a budget.`, {
    code: "no_budget",
    remedy: "Give --max-cost or --max-turns, or set budget.dailyUsd: `tenon onboard autonomy` does.",
  });
}

/** Hours such as `22:00-06:00` pass midnight. */
export function isActive(hours: string | undefined, now: number): boolean {
  const [from = "", to = ""] = hours?.split("-") ?? [];
  const time = localTime(now).slice(-5);
  return from < to ? from <= time && time < to : from <= time || time < to;
}

/** Nothing if the file is absent, or has only headings and comments. */
function instructionsIn(root: string): string | undefined {
  const file = join(root, "HEARTBEAT.md");
  if (!existsSync(file)) return undefined;
  if (!isInside(root, realpathSync(file))) throw new Error(`${file} is a link that leaves the project.`);
  const text = readUserFile(file, { maxBytes: MAX_FILE_BYTES }).replace(/<!--[^]*?-->/g, "");
  return /^\s*[^#\s]/m.test(text) ? `HEARTBEAT.md says:\n\n${text.trim()}` : undefined;
}

function promptFor(sleeper: Sleeper): string | undefined {
  try {
    const task = instructionsIn(sleeper.root) ?? sleeper.fallback?.();
    const ending = `If nothing needs the user's attention, reply with only ${QUIET}.`;
    return task && `This is a timed tick, at ${localTime(Date.now())}. ${task}\n\n${ending}`;
  } catch (error) {
    sleeper.report(`A tick was skipped: ${explain(error)}`);
    return undefined;
  }
}

/** One tick at a time, until the signal aborts. It looks at the clock, since timers stand still while a laptop sleeps. */
export async function tick(scope: Scope, sleeper: Sleeper): Promise<void> {
  const { signal } = sleeper;
  const { activeHours, idleSeconds, intervalSeconds } = scope.use(Settings).get(Heartbeat);
  const stepMs = 1000 * Math.min(1, idleSeconds, intervalSeconds);
  while (!signal.aborted) {
    if (Date.now() >= sleeper.dueAt() && isActive(activeHours, Date.now())) await sleeper.wake(promptFor(sleeper));
    await sleep(stepMs, undefined, { signal }).catch(() => {});
  }
}
