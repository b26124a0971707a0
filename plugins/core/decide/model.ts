import type { Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Catalog } from "tenon/plugin-api/catalog";
import { splitLevel } from "tenon/plugin-api/kit/model-names";
import { clampLevel } from "tenon/plugin-api/kit/thinking";
import { Models, type Model } from "tenon/plugin-api/models";

/** Unless the user names a model, the state goes only to the server that the session talks to already. */
export async function decisionModel(scope: Scope, named: string | undefined): Promise<Model> {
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
