import type { Look } from "../draw/look.ts";
import { Prompt } from "./block.ts";
import type { Transcript } from "./transcript.ts";

export interface Place {
  readonly block: number;
  readonly row: number;
}

export const comparePlaces = (a: Place, b: Place): number => a.block - b.block || a.row - b.row;

export interface PlacedRow extends Place {
  readonly text: string;
}

/** The part of a transcript that is in sight. Its work depends on the screen's height, never on the transcript's length. */
export class Viewport {
  readonly transcript: Transcript;
  look: Look;
  height = 1;
  /** The first row in sight. Without one, the view follows the end. */
  #top: Place | undefined;

  constructor(transcript: Transcript, look: Look) {
    this.transcript = transcript;
    this.look = look;
  }

  get isFollowing(): boolean {
    return this.#top === undefined;
  }

  get top(): Place {
    return this.#top ?? this.#lastTop();
  }

  visible(): PlacedRow[] {
    const shown: PlacedRow[] = [];
    for (const row of this.rowsFrom(this.top)) if (shown.push(row) === this.height) break;
    return shown;
  }

  *rowsFrom(start: Place): Generator<PlacedRow> {
    for (let block = start.block; block < this.transcript.blocks.length; block++) {
      const rows = this.#rowsAt(block);
      for (let row = block === start.block ? start.row : 0; row < rows.length; row++)
        yield { block, row, text: rows[row] ?? "" };
    }
  }

  scroll(rows: number): void {
    this.show(this.top, -rows);
  }

  /** Puts a place `above` rows under the top. */
  show(place: Place, above = 0): void {
    const top = this.#moved(place, -above);
    this.#top = comparePlaces(top, this.#lastTop()) < 0 ? top : undefined;
  }

  follow(): void {
    this.#top = undefined;
  }

  toPrompt(direction: 1 | -1): void {
    const { blocks } = this.transcript;
    const { block, row } = this.top;
    const found =
      direction > 0
        ? blocks.findIndex((each, index) => index > block && each instanceof Prompt)
        : blocks.findLastIndex((each, index) => index < block + Math.sign(row) && each instanceof Prompt);
    if (found === -1 && direction > 0) this.follow();
    else this.show({ block: Math.max(0, found), row: 0 });
  }

  #rowsAt(block: number): readonly string[] {
    return this.transcript.rowsAt(block, this.look);
  }

  #lastTop(): Place {
    return this.#moved({ block: this.transcript.blocks.length, row: 0 }, -this.height);
  }

  #moved(from: Place, rows: number): Place {
    let { block } = from;
    let row = from.row + rows;
    while (row < 0 && block > 0) row += this.#rowsAt(--block).length;
    while (block < this.transcript.blocks.length && row >= this.#rowsAt(block).length)
      row -= this.#rowsAt(block++).length;
    return { block, row: Math.max(0, row) };
  }
}
