import sliceAnsi from "slice-ansi";
import { isShaded, type Palette } from "../draw/palette.ts";
import { inverted } from "../draw/rows.ts";
import widthOf, { unstyled } from "../draw/width.ts";
import { comparePlaces, type Place, type PlacedRow, type Viewport } from "./viewport.ts";

/** Finds text in the transcript, whatever its case, drawing only the blocks that may hold it. */
export class Search {
  /** Unset if there is no match. */
  found: Place | undefined;
  #query = "";

  /** Looks from the end backwards. */
  start(query: string, viewport: Viewport): void {
    this.#query = query.toLowerCase();
    this.found = undefined;
    if (query.trim()) this.step(-1, viewport);
  }

  /** Goes round at either end. */
  step(direction: 1 | -1, viewport: Viewport): void {
    const { blocks } = viewport.transcript;
    const from = this.found ?? { block: blocks.length - 1, row: Infinity };
    for (let distance = 0; distance <= blocks.length; distance++) {
      const block = (from.block + direction * distance + blocks.length) % blocks.length;
      const places = this.#placesIn(block, viewport).filter(
        (place) => distance > 0 || direction * comparePlaces(place, from) > 0,
      );
      const place = places.at(direction > 0 ? 0 : -1);
      if (!place) continue;
      this.found = place;
      return viewport.show(place, viewport.height >> 1);
    }
  }

  marked(row: PlacedRow, paint: Palette): string {
    const plain = unstyled(row.text);
    const at = this.#query.trim() ? plain.toLowerCase().indexOf(this.#query) : -1;
    if (at === -1) return row.text;
    const match = plain.slice(at, at + this.#query.length);
    const from = widthOf(plain.slice(0, at));
    const isCurrent = this.found && comparePlaces(row, this.found) === 0;
    const mark = isCurrent ? inverted : isShaded(paint.searchMatchBg) ? paint.searchMatchBg : paint.underline;
    return sliceAnsi(row.text, 0, from) + mark(match) + sliceAnsi(row.text, from + widthOf(match));
  }

  #placesIn(block: number, { transcript, look }: Viewport): Place[] {
    const text = transcript.blocks[block]?.text.toLowerCase() ?? "";
    // The source may have markup between the words.
    if (!this.#query.split(/\s+/).every((word) => text.includes(word))) return [];
    const rows = transcript.rowsAt(block, look).map((row) => unstyled(row).toLowerCase());
    // A match may be wrapped: it belongs to the row in which it starts.
    const holds = (row: string, index: number): boolean =>
      row.includes(this.#query) ||
      (`${row.trimEnd()} ${rows[index + 1]?.trimStart() ?? ""}`.includes(this.#query) &&
        !rows[index + 1]?.includes(this.#query));
    return rows.flatMap((row, index) => (holds(row, index) ? [{ block, row: index }] : []));
  }
}
