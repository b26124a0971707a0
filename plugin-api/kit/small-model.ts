import type { Scope } from "../scope.ts";
import { Session } from "../agent.ts";
import { Catalog } from "../catalog.ts";
import { splitLevel } from "./model-names.ts";
import { clampLevel } from "./thinking.ts";
import { Models, type Model } from "../models.ts";

/** The model for a side question. Unless the user names one, the question goes only to the server that the session talks to already. */
export async function smallModel(scope: Scope, named: string | undefined): Promise<Model> {
  const models = scope.use(Models);
  if (named !== undefined)
    return models.select(scope, { choice: { model: named, thinking: splitLevel(named).level ?? "off" } });

  const current = scope.has(Session) ? scope.use(Session).model : await models.select(scope);
  const { provider } = current;
  const model = scope.use(Catalog).providers(scope).get(provider)?.smallModel;
  // The policy may hide the small model, and a key from the command line is for the session's model alone.
  const small = model && (await models.select(scope, { choice: { provider, model, thinking: "off" } }).catch(() => {}));
  return small && small.baseUrl === current.baseUrl ? small : { ...current, thinkingLevel: clampLevel("off", current) };
}
