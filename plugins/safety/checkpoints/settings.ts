import { defineSetting } from "tenon/plugin-api";

export interface Limits {
  readonly enabled: boolean;
  readonly maxTotalMb: number;
  readonly maxAgeDays: number;
  readonly maxFileMb: number;
  readonly maxFiles: number;
}

export const Limits = defineSetting<Limits>("checkpoints");

export const MB = 1024 * 1024;
export const DAY_MS = 24 * 60 * 60_000;
