import { defineSetting } from "tenon/plugin-api";
import type { Intent } from "./format/types.ts";

export const PlanSettings = defineSetting<{
  readonly plannerModel?: string;
  readonly intent?: Intent;
  readonly maxRepairs: number;
  readonly strictConfirm: boolean;
}>("plans");
