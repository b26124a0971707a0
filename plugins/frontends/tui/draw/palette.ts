import chalk, { type ColorSupportLevel } from "chalk";
import type { Colour, Theme, ThemeRole } from "tenon/plugin-api/themes";

export type Paint = (text: string) => string;

/** A role that ends in `Bg` paints the background. */
export type Palette = Readonly<Record<ThemeRole | "bold" | "italic" | "underline" | "strikethrough", Paint>> & {
  readonly theme: Theme;
};

const LEVELS: Record<number, ColorSupportLevel> = { 4: 1, 8: 2, 24: 3 };
const NAMES = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"] as const;
const BASIC = [...NAMES, ...NAMES.map((name) => `${name}Bright` as const)];

/** Ink draws with the same chalk. */
export function setColourDepth(bits: number): void {
  chalk.level = LEVELS[bits] ?? 0;
}

/** A colour as Ink's components take it. */
export const inkColour = (colour: Colour): string =>
  typeof colour === "string" ? colour : (BASIC[colour] ?? `ansi256(${colour})`);

/** Of 256 colours only the greys are dark or pale enough to go behind text, and of 16 none is. */
function shade(hex: string): Paint {
  const channels = [...Buffer.from(hex.slice(1), "hex")];
  if (chalk.level === 3) return chalk.bgHex(hex);
  if (chalk.level < 2 || Math.max(...channels) - Math.min(...channels) > 20) return String;
  const step = Math.round((channels.reduce((sum, each) => sum + each) / 3 - 8) / 10);
  return chalk.bgAnsi256(232 + Math.min(23, Math.max(0, step)));
}

function paintOf(role: string, colour: Colour): Paint {
  if (colour === "") return String;
  if (role.endsWith("Bg")) return typeof colour === "string" ? shade(colour) : chalk.bgAnsi256(colour);
  if (typeof colour === "string") return chalk.hex(colour);
  const basic = BASIC[colour];
  return basic ? chalk[basic] : chalk.ansi256(colour);
}

export function paletteOf(theme: Theme): Palette {
  const roles = Object.fromEntries(Object.entries(theme).map(([role, colour]) => [role, paintOf(role, colour)]));
  const { bold, italic, underline, strikethrough } = chalk;
  return { ...(roles as Record<ThemeRole, Paint>), bold, italic, underline, strikethrough, theme };
}

/** Whether a background role shows on this terminal. */
export const isShaded = (paint: Paint): boolean => paint !== String;
