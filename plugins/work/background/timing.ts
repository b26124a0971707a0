import { Cron } from "croner";
import ms from "ms";
import { messageOf, UsageError } from "tenon/plugin-api";

export interface Timing {
  readonly schedule: string;
  readonly timezone: string;
}

export const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

function find({ schedule, timezone }: Timing, after: number): number | undefined {
  const every = /^@every\s+(.+)/i.exec(schedule)?.[1];
  if (every === undefined) return new Cron(schedule, { timezone }).nextRun(new Date(after))?.getTime();
  const interval = ms(every as ms.StringValue);
  if (!(interval >= 1000)) throw new Error("an interval needs a unit, and is at least 1s.");
  if (interval > ms("100y")) throw new Error("an interval is at most 100y.");
  return after + Math.round(interval);
}

/** The first time after `after`, if there is one. Times that were missed before it are never made up for. */
export function nextTime(timing: Timing, after: number): number | undefined {
  try {
    return find(timing, after);
  } catch (cause) {
    throw new UsageError(`"${timing.schedule}" is no schedule: ${messageOf(cause)}`, {
      code: "bad_schedule",
      remedy: `Quote it as one word: "0 9 * * 1-5", @daily, "@every 15m" or 2030-01-31T09:00:00.`,
      cause,
    });
  }
}
