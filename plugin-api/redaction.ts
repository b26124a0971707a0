import { defineService } from "./tokens.ts";

/** Keeps secrets out of everything that tenon stores or shows. */
export interface Redaction {
  /** Remembers a secret for the life of the process. */
  add(secret: string): void;
  /** Replaces each known secret with a marker. */
  redact(text: string): string;
}

export const Redaction = defineService<Redaction>("redaction");
