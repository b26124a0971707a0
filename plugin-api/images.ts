import type { ImageBlock } from "./messages.ts";
import { defineService } from "./tokens.ts";

export interface Images {
  /** Whether a file that starts with these bytes is an image that `attach` takes. */
  recognises(head: Buffer): boolean;
  /** Shrinks an image to what providers accept. Rejects if it is damaged. */
  attach(bytes: Buffer): Promise<ImageBlock>;
}

export const Images = defineService<Images>("images");
