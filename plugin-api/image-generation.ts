import type { ImageBlock, Usage } from "./messages.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export interface ImageRequest {
  /** The exact `provider/id` of an image model. */
  readonly model: string;
  readonly prompt: string;
  /** Images to edit or to draw on. */
  readonly images?: readonly ImageBlock[];
  readonly signal?: AbortSignal | undefined;
}

export interface GeneratedImages {
  /** At least one. */
  readonly images: readonly ImageBlock[];
  /** What the model said besides. */
  readonly text: string;
  readonly usage: Usage;
}

export interface ImageGeneration {
  /** One attempt, since each is paid for. Rejects if no image comes. */
  generate(scope: Scope, request: ImageRequest): Promise<GeneratedImages>;
}

export const ImageGeneration = defineService<ImageGeneration>("imageGeneration");
