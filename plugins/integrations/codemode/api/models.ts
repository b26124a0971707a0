// `models.*`: the catalog, classifiers and image models.
import pLimit from "p-limit";
import { defineSetting, explain, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Catalog } from "tenon/plugin-api/catalog";
import { Decide, type DecisionQuestions } from "tenon/plugin-api/decide";
import { ImageGeneration } from "tenon/plugin-api/image-generation";
import { fullName, hiddenBy, type ModelName } from "tenon/plugin-api/kit/model-names";
import { isRecord } from "tenon/plugin-api/kit/records";
import { smallModel } from "tenon/plugin-api/kit/small-model";
import { textOf } from "tenon/plugin-api/kit/text";
import type { InputBlock, Usage } from "tenon/plugin-api/messages";
import { Models, type Model, type ModelInfo } from "tenon/plugin-api/models";
import { checked, type Methods, type Script } from "./method.ts";
import { CLASSIFY, GENERATE, MODEL_TYPE } from "./model-schemas.ts";

const Budget = defineSetting<Readonly<Record<string, number | undefined>> | undefined>("budget");
const Decisions = defineSetting<{ readonly model?: string } | undefined>("decision");

type Listed = ModelInfo & ModelName;

const MAX_RUNNING = 4;
const CLASSIFY_MS = 120_000;

/** Without its server's address or its options, which may hold secrets. */
function entryOf({ provider, id, name, type = "chat", input, contextWindow, cost }: Listed): Listed {
  return { provider, id, name, type, input, contextWindow, cost };
}

async function ofType(scope: Scope, given: unknown, only: unknown): Promise<Listed[]> {
  const [type, catalog] = [await checked(scope, MODEL_TYPE, given, "type"), scope.use(Catalog)];
  const providers = [...catalog.providers(scope).values()].filter(({ id }) => (only ?? id) === id);
  const lists = providers.map(async (provider) =>
    (await catalog.models(provider)).map((model) => entryOf({ ...model, provider: provider.id })),
  );
  return (await Promise.all(lists))
    .flat()
    .filter((model) => model.type === type && !hiddenBy(scope.use(Models).policy, model));
}

async function available(scope: Scope, type: unknown, only: unknown): Promise<object[]> {
  const models = scope.use(Models);
  if (type === "chat")
    return (await models.available(scope)).filter(({ provider }) => (only ?? provider) === provider).map(entryOf);
  const listed = await ofType(scope, type, only);
  const providers = scope.use(Catalog).providers(scope);
  // Choosing a model that tenon serves itself would start its server.
  const tried = await Promise.allSettled(
    listed.map(
      async ({ provider, id }) =>
        providers.get(provider)?.managed || models.select(scope, { choice: { provider, model: id } }),
    ),
  );
  return listed.filter((_, index) => tried[index]?.status === "fulfilled");
}

function nameOf(given: unknown): string {
  if (typeof given === "string") return given;
  if (isRecord(given) && typeof given["provider"] === "string" && typeof given["id"] === "string")
    return `${given["provider"]}/${given["id"]}`;
  throw new Error('Give a model from models.getAvailableOfType(), or its "provider/id".');
}

/** The budget meters only chat models, so under a cap any other must be known to be free. Images are not priced by the token. */
function refuseUnmetered(root: Scope, name: string, isFree: boolean): void {
  const caps = root.use(Settings).get(Budget);
  if (isFree || ["maxCost", "dailyUsd", "monthlyUsd"].every((key) => caps?.[key] === undefined)) return;
  throw new Error(`${name} was not called: a budget in dollars is set, and its cost cannot be counted against that.`);
}

/** Without a name, it is the model that makes tenon's own decisions. */
async function classifier(root: Scope, scope: Scope, given: unknown): Promise<Model> {
  const model = await smallModel(scope, given === null ? scope.use(Settings).get(Decisions)?.model : nameOf(given));
  if (model.type === "classifier")
    refuseUnmetered(root, fullName(model), model.cost?.input === 0 && model.cost.output === 0);
  else if (given !== null) throw new Error(`${fullName(model)} is not a classifier. Pass null for the default model.`);
  return model;
}

/** `root` has the run's budget, which no session can raise. */
export function modelMethods(root: Scope, { scope, signal, addUsage }: Script): Methods {
  const inTurn = pLimit(MAX_RUNNING);
  const failure = (errorMessage: string): object => ({
    stopReason: signal.aborted ? "aborted" : "error",
    errorMessage,
  });

  async function classify(given: unknown, request: unknown): Promise<object> {
    signal.throwIfAborted();
    const { state, questions } = await checked(scope, CLASSIFY, request, "request");
    const model = await classifier(root, scope, given);
    const asked = Object.entries(questions).map(([name, question]) => [name, { threshold: 0, ...question }]);
    let usage: Usage | undefined;
    const decision = await (
      await scope.load(Decide)
    ).ask(scope, {
      name: "script",
      model,
      state,
      questions: Object.fromEntries(asked) as DecisionQuestions,
      signal,
      timeoutMs: CLASSIFY_MS,
      onUsage: (spent) => addUsage((usage = spent)),
    });
    const outcome =
      decision.status === "decided"
        ? { answers: decision.answers, stopReason: "stop" }
        : { answers: {}, ...failure(decision.reason) };
    return { provider: model.provider, model: model.id, usage, ...outcome };
  }

  async function generateImages(given: unknown, request: unknown): Promise<object> {
    signal.throwIfAborted();
    const [name, { input }] = [nameOf(given), await checked(scope, GENERATE, request, "request")];
    refuseUnmetered(root, name, false);
    const blocks: readonly InputBlock[] = input;
    const [provider, ...id] = name.split("/");
    const about = { provider, model: id.join("/") };
    try {
      const asked = {
        model: name,
        prompt: textOf(blocks),
        images: blocks.filter((block) => block.type === "image"),
        signal,
      };
      const { text, images, usage } = await (await scope.load(ImageGeneration)).generate(scope, asked);
      addUsage(usage);
      scope.use(Session).append({ type: "custom", customType: "side_request", data: { ...about, usage } });
      return { ...about, output: [...(text ? [{ type: "text", text }] : []), ...images], usage, stopReason: "stop" };
    } catch (error) {
      return { ...about, output: [], ...failure(explain(error)) };
    }
  }

  return {
    getModelsOfType: (type, provider) => ofType(scope, type, provider),
    getAvailableOfType: (type, provider) => available(scope, type, provider),
    getModelOfType: async (type, provider, id) =>
      (await ofType(scope, type, provider)).find((model) => model.id === id),
    classify: (model, request) => inTurn(classify, model, request),
    generateImages: (model, request) => inTurn(generateImages, model, request),
  };
}
