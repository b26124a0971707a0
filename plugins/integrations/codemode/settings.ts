import { defineSetting } from "tenon/plugin-api";

export const Options = defineSetting<{
  readonly mode: "on" | "only";
  readonly inlineBudget: number;
  readonly computeMs: number;
}>("codemode");
