import { defineService } from "./tokens.ts";

/** Matches the names of headers, parameters and variables that hold secrets. */
export const SECRET_NAME = /auth|key|token(?!s)|secret|cookie|password|credential|signature/i;

/** The variables that hold the keys to tenon itself, such as a bot's token. No process that tenon starts inherits them. */
export const OWN_SECRET = /^TENON_\w+_(?:TOKEN|SECRET)$/;

/** Redacts a stream of bytes, wherever its chunks are cut. */
export interface StreamRedactor {
  /** Holds back an end that could be the start of a secret. The result may share the chunk's memory. */
  write(chunk: Buffer): Buffer;
  /** What was still held back. */
  end(): Buffer;
}

/** Keeps secrets out of everything that tenon stores or shows. */
export interface Redaction {
  /** Remembers a secret for the life of the process, unless it is too short or too plain to be a key. */
  add(secret: string): void;
  /** Replaces each known secret with a marker. */
  redact(text: string): string;
  /** Redacts every string in a JSON value. */
  redactJson<T>(value: T): T;
  stream(): StreamRedactor;
}

export const Redaction = defineService<Redaction>("redaction");
