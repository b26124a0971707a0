import type { Slot } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { narrower, RowCache, type Look } from "../draw/look.ts";
import { viewRows } from "../draw/views.ts";

interface Placed {
  readonly slot: Slot;
  readonly view: View;
  readonly cache: RowCache;
  /** Set while another session is opening, until the view is placed again. */
  isStale: boolean;
}

/** The views that plugins keep in sight. */
export class Slots {
  readonly #placed = new Map<string, Placed>();

  place(slot: Slot, name: string, view: View | undefined): void {
    if (view === undefined) this.#placed.delete(`${slot} ${name}`);
    else this.#placed.set(`${slot} ${name}`, { slot, view, cache: new RowCache(), isStale: false });
  }

  markStale(): void {
    for (const placed of this.#placed.values()) placed.isStale = true;
  }

  dropStale(): void {
    for (const [key, { isStale }] of this.#placed) if (isStale) this.#placed.delete(key);
  }

  has(slot: Slot): boolean {
    return [...this.#placed.values()].some((placed) => placed.slot === slot);
  }

  /** The rows of each view in a slot, inside a margin of two cells. */
  draw(slot: Slot, look: Look): (readonly string[])[] {
    const views = [...this.#placed.values()].filter((placed) => placed.slot === slot);
    return views.map(({ view, cache }) => cache.rows(look, () => viewRows(view, narrower(look, 4))));
  }
}

/** Of a list that is too long, the part in which work goes on. */
export function fitted(rows: readonly string[], height: number, { paint }: Look): readonly string[] {
  if (rows.length <= height) return rows;
  const top = Math.max(0, Math.min(rows.findIndex((row) => row.includes("●")) - 1, rows.length - height + 1));
  return height < 2 ? [] : [...rows.slice(top, top + height - 1), paint.dim(`… ${rows.length - height + 1} more`)];
}
