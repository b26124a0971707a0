import { defineSetting, Settings } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { fullName } from "tenon/plugin-api/kit/model-names";

interface Sizes {
  readonly reserveTokens: number;
  readonly keepRecentTokens: number;
}

interface Options extends Sizes {
  readonly enabled: boolean;
  readonly model?: string;
  readonly modelOverrides?: Readonly<Record<string, Partial<Sizes>>>;
}

const Compaction = defineSetting<Options>("compaction");

export const optionsOf = ({ scope }: Session): Options => scope.use(Settings).get(Compaction);

/** The sizes are made for large windows, so a small one caps them. */
export function limitsOf(session: Session): { readonly threshold: number; readonly keep: number } {
  const options = optionsOf(session);
  const { reserveTokens, keepRecentTokens } = { ...options, ...options.modelOverrides?.[fullName(session.model)] };
  const { contextWindow } = session.model;
  const threshold = contextWindow - Math.min(reserveTokens, Math.floor(contextWindow / 4));
  return { threshold, keep: keepRecentTokens };
}
