import ms from "ms";
import { UsageError } from "../errors.ts";

/**
 * Reads a typed bound: a date, an ISO time, or an age such as `7d`. Without a zone, times are local.
 * As the `until`, which is exclusive, a date stands for the end of that day.
 */
export function parseBound(text: string | undefined, bound: "since" | "until"): number | undefined {
  if (text === undefined) return undefined;
  const [, day, clock] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const age = /^[\d.]+ ?[a-z]+$/i.test(text) ? ms(text as ms.StringValue) : NaN;
  const time = day ? Date.parse(`${day}T${clock ?? (bound === "since" ? "00:00" : "24:00")}`) : Date.now() - age;
  // Date.parse takes 31 February for a day in March.
  const isRealDay = !day || new Date(day).getUTCDate() === Number(day.slice(-2));
  if (isRealDay && !Number.isNaN(new Date(time).getTime())) return time;
  throw new UsageError(`"${text}" is not a time that ${bound} can take.`, {
    code: "bad_time",
    remedy: "Give a date (2027-01-31), a time (2027-01-31T09:00) or an age (12h, 7d).",
  });
}
