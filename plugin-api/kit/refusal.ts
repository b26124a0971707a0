import { TenonError } from "../errors.ts";
import type { Refusal } from "../scope.ts";

/** For a guard: an error that is meant for the user, as its refusal. Any other is thrown again. */
export function refusalOf(error: unknown): Refusal {
  if (error instanceof TenonError) return { reason: error.message, remedy: error.remedy };
  throw error;
}
