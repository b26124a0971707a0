import { formatHex, modeOkhsl, modeOklch, modeRgb, useMode } from "culori/fn";

useMode(modeRgb);
useMode(modeOklch);
useMode(modeOkhsl);

/** Takes hex, `rgb()`, `oklch()` and `okhsl()`. CSS has no `okhsl()`, so it is put into the form that culori reads. */
export const toHex = (colour: string): string | undefined =>
  formatHex(colour.replace(/^okhsl\(\s*([\d.]+)(?:deg)?/i, "color(--okhsl $1"));
