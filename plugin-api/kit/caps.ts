import { CallWrappers } from "../models.ts";
import type { Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";

const Budget = defineSetting<Readonly<Record<string, number>>>("budget");

/** The caps that are set, such as `dailyUsd`, unless the plugin that keeps them is off. */
export const capsInForce = (scope: Scope): [name: string, limit: number][] =>
  scope.list(CallWrappers).has("budget") ? Object.entries(scope.use(Settings).get(Budget)) : [];
