// A row is a string that fits the screen's width, with no escapes but styles, and those closed.
import sliceAnsi from "slice-ansi";
import { printable } from "tenon/plugin-api/kit/text";
import wrapAnsi from "wrap-ansi";
import { isShaded, type Paint } from "./palette.ts";
import widthOf from "./width.ts";

/** Styles that change nothing. They mark where a wrapped line goes on and where padding starts, so that a selection can undo both. */
export const [RUNS_ON, AFTER_SPACE, PADDING] = ["\x1b[28m", "\x1b[25m", "\x1b[54m"];

// oxlint-disable-next-line no-control-regex
const LEADING_SPACE = /^((?:\x1b\[[\d;]*m)*) /;

/** Any text, made safe to draw. Escape sequences are dropped. */
export const clean = (text: string): string => printable(text).replaceAll("\t", "    ");

/** Like `clean`, for what the user must judge: no part of it is dropped. */
export const cleanVisibly = (text: string): string =>
  clean(text.replaceAll("\x1b", "␛").replace(/[\x80-\x9f]/g, "\ufffd"));

export const singleRow = (text: string): string => cleanVisibly(text).replace(/(?<!\s)\s*\n\s*/g, " ");

/** Code breaks at any cell, and prose between words. */
export function wrap(text: string, width: number, kind: "prose" | "code" = "prose"): string[] {
  const columns = Math.max(2, width);
  return text.split("\n").flatMap((line) => {
    if (widthOf(line) <= columns) return [line];
    const [first = "", ...rest] = wrapAnsi(line, columns, {
      hard: true,
      trim: false,
      wordWrap: kind === "prose",
    }).split("\n");
    const goOn = (row: string): string => (kind === "prose" ? row.replace(LEADING_SPACE, `${AFTER_SPACE}$1`) : row);
    return [first, ...rest.map((row) => RUNS_ON + goOn(row))];
  });
}

export const clip = (row: string, width: number): string =>
  widthOf(row) <= width ? row : `${sliceAnsi(row, 0, Math.max(0, width - 1))}…`;

export const pad = (row: string, width: number): string => row + " ".repeat(Math.max(0, width - widthOf(row)));

/** Draws a row on a background that spans the width. */
export const band = (row: string, width: number, shade: Paint): string =>
  isShaded(shade) ? shade(pad(row + PADDING, width)) : row;

/** Shows even where there are no colours. */
export const inverted = (text: string): string => `\x1b[7m${text}\x1b[27m`;

/** Puts `first` before the first row, and `rest` or as many spaces before the others. */
export const hang = (rows: readonly string[], first: string, rest = " ".repeat(widthOf(first))): string[] =>
  rows.map((row, index) => (index === 0 ? first : rest) + row);

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
