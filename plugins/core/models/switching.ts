// Moving a running session to another model.
import { Host, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { fullName, hiddenBy, splitLevel } from "tenon/plugin-api/kit/model-names";
import { Models, type Model, type ModelChoice } from "tenon/plugin-api/models";
import { choiceFromFlags } from "./choice.ts";
import { Directory, type Listing } from "./directory.ts";

/** The model of the command line, if that gave a server or a key. Those hold for its provider's other models too. */
async function flagged(scope: Scope): Promise<{ choice: ModelChoice; model: Model } | undefined> {
  const choice = choiceFromFlags(scope.use(Args), scope.use(Host).env);
  if (choice.baseUrl === undefined && choice.apiKey === undefined) return undefined;
  return { choice, model: await scope.use(Models).select(scope) };
}

async function modelsBeside(model: Model, scope: Scope): Promise<Listing[]> {
  const directory = new Directory(scope);
  const provider = directory.providers.get(model.provider);
  if (!provider) return [];
  if (!scope.use(Args).has("base-url")) return directory.known(provider);
  const authorisation = await scope.use(Models).authorise(model);
  return (await directory.ask({ ...provider, api: model.api, baseUrl: model.baseUrl }, { authorisation })) ?? [];
}

/** What the session could move to, with its own model first and that provider's next. */
export async function candidates(scope: Scope): Promise<Listing[]> {
  const [models, current, start] = [scope.use(Models), scope.use(Session).model, await flagged(scope)];
  const beside = start ? [start.model, ...(await modelsBeside(start.model, scope))] : [];
  const all = [current, ...beside, ...(await models.available(scope))].filter(
    (model) => !hiddenBy(models.policy, model),
  );
  const isHere = ({ provider }: Listing): number => Number(provider === current.provider);
  return [...new Map(all.map((model) => [fullName(model), model])).values()].toSorted((a, b) => isHere(b) - isHere(a));
}

async function choiceFor(pattern: string, scope: Scope): Promise<ModelChoice> {
  const start = await flagged(scope);
  if (!start) return { model: pattern };
  const { provider } = start.model;
  const [prefix = "", ...rest] = pattern.split("/");
  const own = { ...start.choice, provider, thinking: undefined };
  if (prefix === provider) return { ...own, model: rest.join("/") };
  if (rest.length === 0 || !new Directory(scope).providers.has(prefix)) return { ...own, model: pattern };
  // A server of the user's own may well call its model `openai/gpt-oss`.
  const isServed = [start.model, ...(await modelsBeside(start.model, scope))].some(
    ({ id }) => id === splitLevel(pattern).name,
  );
  return isServed ? { ...own, model: pattern } : { model: pattern };
}

export async function switchTo(pattern: string, scope: Scope): Promise<Model> {
  const model = await scope.use(Models).select(scope, { choice: await choiceFor(pattern, scope) });
  return (scope.use(Session).model = model);
}
