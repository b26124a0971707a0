import { defineService } from "./tokens.ts";

export interface Evidence {
  /** Chains and seals the files in a directory, in this order. Returns the seal, as `sha256:<hex>`. */
  seal(directory: string, files: readonly string[]): string;
  /** Needs nothing but the directory. Each problem names its file. */
  verify(directory: string): { readonly seal: string | undefined; readonly problems: readonly string[] };
}

export const Evidence = defineService<Evidence>("evidence");
