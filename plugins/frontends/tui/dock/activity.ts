import type { Palette } from "../draw/palette.ts";

const SPINNER: readonly string[] = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".split("");
export const SPIN_MS = 100;

export function elapsed(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** The row that says that work goes on. It changes many times a second, so it is not Ink's to draw. */
export function activityRow(doing: string, ms: number, stopKey: string, paint: Palette, frames = SPINNER): string {
  const spinner = frames[Math.floor(ms / SPIN_MS) % frames.length] ?? "";
  return `${paint.accent(spinner)} ${paint.muted(doing)} ${paint.dim(`${elapsed(ms)} · ${stopKey} to interrupt`)}`;
}
