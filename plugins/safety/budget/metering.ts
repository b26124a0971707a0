import { setTimeout as sleep } from "node:timers/promises";
import { TenonError } from "tenon/plugin-api";
import { fullName } from "tenon/plugin-api/kit/model-names";
import type { CallWrapper, Completion, CompletionRequest, Model } from "tenon/plugin-api/models";
import { admit, worstCost } from "./admission.ts";
import type { Caps } from "./caps.ts";
import { messageTokens, promptTokens } from "./estimate.ts";
import type { Ledger } from "./ledger.ts";

const RECHECK_MS = 100;
/** Held for a web search: the provider adds its results to the prompt, and charges fees. */
const SEARCH = { tokens: 50_000, fees: 0.05 };

/** Reserves a call's worst case, makes it, and charges what it really cost. */
export async function meter(
  ledger: Ledger,
  caps: Caps,
  request: CompletionRequest,
  next: Parameters<CallWrapper>[1],
): Promise<Completion> {
  const { model, signal } = request;
  if (!model.cost) {
    throw new TenonError(`${fullName(model)} has no known price, so a cap in dollars cannot be kept.`, {
      code: "unpriced_model",
      remedy: `Give it a "cost" in models.json (0 for a local model), or use --max-turns.`,
    });
  }
  const inputTokens = promptTokens(request);
  const extra = request.webSearch ? SEARCH : { tokens: 0, fees: 0 };
  for (; !signal.aborted; await sleep(RECHECK_MS)) {
    const admission = ledger.reserve((spending) =>
      admit(model, inputTokens + extra.tokens, caps, spending, extra.fees),
    );
    if (admission.kind === "wait") continue;
    if (admission.kind === "refuse") {
      throw new TenonError(admission.reason, {
        code: "budget_exceeded",
        remedy: "Raise the cap; -c continues the session. See `tenon budget status`.",
      });
    }
    let cost: number | undefined;
    try {
      const completion = await next({ ...request, model: { ...model, maxTokens: admission.maxTokens } });
      cost = costOf(completion, model, inputTokens);
      return completion;
    } finally {
      ledger.settle(admission.id ?? 0, cost);
    }
  }
  // It is aborted, so it is reported as such and never sent.
  return next(request);
}

/** A reply that broke off has no usage, or only part of it, but is billed all the same. */
function costOf({ message, error }: Completion, model: Model, inputTokens: number): number {
  const { usage, stopReason, content } = message;
  if (usage.output > 0 && stopReason !== "error" && stopReason !== "aborted") return usage.cost.total;
  const wasTurnedAway =
    error !== undefined &&
    content.length === 0 &&
    usage.totalTokens === 0 &&
    (error.status !== undefined || error.kind !== "transient");
  return wasTurnedAway ? 0 : Math.max(usage.cost.total, worstCost(model, inputTokens, messageTokens(message)));
}
