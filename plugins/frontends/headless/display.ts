import type { SessionEvent } from "tenon/plugin-api/events";

/** How a headless run shows its progress on stderr. */
export interface Display {
  event(event: SessionEvent): void;
  progress(message: string): void;
  end?(answer: string, failure: { readonly error: unknown } | undefined): void;
}

export const QUIET: Display = { event() {}, progress() {} };
