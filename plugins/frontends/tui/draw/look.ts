import type { Assets } from "./assets.ts";
import type { Palette } from "./palette.ts";

/** All that decides how content is drawn. Rows are cached for as long as this object stays the same. */
export interface Look {
  readonly width: number;
  readonly paint: Palette;
  readonly assets: Assets;
  /** Makes text from outside safe to draw. */
  readonly clean: (text: string) => string;
  /** Whether tool output is shown in full. */
  readonly details: boolean;
  readonly thinking: boolean;
  /** Stands for thinking that is not shown, in place of a glimpse of it. */
  readonly thinkingLabel?: string | undefined;
  /** The key that shows details, for hints. */
  readonly detailsKey: string;
  /** Set for text that is streaming: the rows of its parts, so that a frame costs only what is new. */
  readonly drawnParts?: Map<string, string[]>;
}

export const narrower = (look: Look, cells: number): Look => ({ ...look, width: Math.max(2, look.width - cells) });

/** Draws one part of a long block, once if the block is streaming. The last part still grows, so it is not kept. */
export function drawnOnce(key: string, isLast: boolean, look: Look, draw: () => string[]): string[] {
  const { misses } = look.assets;
  const rows = look.drawnParts?.get(`${look.width} ${key}`) ?? draw();
  if (!isLast && look.assets.misses === misses) look.drawnParts?.set(`${look.width} ${key}`, rows);
  return rows;
}

/** Remembers the rows of the last look, unless they were drawn while something was still loading. */
export class RowCache {
  #look: Look | undefined;
  #rows: readonly string[] = [];

  /** Whether the last rows are final for their look. */
  get isFilled(): boolean {
    return this.#look !== undefined;
  }

  rows(look: Look, draw: () => readonly string[]): readonly string[] {
    if (look === this.#look) return this.#rows;
    const { misses } = look.assets;
    this.#rows = draw();
    this.#look = look.assets.misses === misses ? look : undefined;
    return this.#rows;
  }

  clear(): void {
    this.#look = undefined;
  }
}
