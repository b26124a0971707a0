import { Writable } from "node:stream";
import { render, type Instance } from "ink";
import type { ReactNode } from "react";
import widthOf from "../draw/width.ts";
import type { Frame } from "../terminal/screens.ts";

/** Put around the character under the caret. Ink carries it through the layout as a style, and it is then taken out. */
export const CARET = ["\x1b[53m", "\x1b[55m"] as const;

/**
 * A part of the screen that Ink lays out and draws. Its frames come here and not to the terminal,
 * because Ink's own writer clears the scrollback whenever a frame is as tall as the screen.
 */
export class InkRegion {
  #output = "";
  #instance: Instance | undefined;
  readonly #stdout = Object.assign(new Writable(), {
    columns: 80,
    write: (frame: string) => Boolean((this.#output = frame)),
  });

  draw(element: ReactNode, columns: number): Frame {
    this.#stdout.columns = columns;
    const stdout = this.#stdout as unknown as NodeJS.WriteStream;
    // In debug mode Ink hands over each frame whole, and at once.
    if (this.#instance) this.#instance.rerender(element);
    else
      this.#instance = render(element, {
        stdout,
        debug: true,
        patchConsole: false,
        exitOnCtrlC: false,
        isScreenReaderEnabled: false,
      });
    const rows = this.#output.split("\n");
    const row = rows.findIndex((text) => text.includes(CARET[0]));
    const [before = "", ...after] = rows[row]?.split(CARET[0]) ?? [];
    if (row === -1) return { rows };
    return {
      rows: rows.with(row, before + after.join("").replaceAll(CARET[1], "")),
      caret: { row, column: widthOf(before) },
    };
  }
}
