import { messageOf } from "tenon/plugin-api";
import type { Job, Notice } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { Entry, EntryBody } from "tenon/plugin-api/sessions";

const STARTED = "job_started";
const ENDED = "job_ended";

interface Started {
  readonly id: string;
  readonly label: string;
}

/** The entry that records a job's start, and the notice of its end. */
export function trackJob({ label, done }: Job): { readonly entry: EntryBody; readonly notice: Promise<Notice> } {
  const data: Started = { id: randomHex(12), label };
  const content = done.catch((error: unknown) => `The background job ${label} failed: ${messageOf(error)}`);
  return {
    entry: { type: "custom", customType: STARTED, data },
    notice: content.then((text) => ({ customType: ENDED, content: text, details: { id: data.id } })),
  };
}

/** Notices for the jobs whose end the model never heard of, because tenon stopped first. */
export function lostJobs(entries: readonly Entry[]): Notice[] {
  const running = new Map<unknown, Started>();
  for (const entry of entries) {
    if (entry.type === "custom" && entry.customType === STARTED) {
      running.set((entry.data as Started).id, entry.data as Started);
    } else if (entry.type === "message" && entry.message.role === "custom" && entry.message.customType === ENDED) {
      running.delete(entry.message.details?.["id"]);
    }
  }
  return [...running.values()].map(({ id, label }) => ({
    customType: ENDED,
    content: `The background job ${label} is no longer running: tenon stopped before it reported a result.`,
    details: { id },
  }));
}
