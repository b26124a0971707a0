import { Host, type Contribution, type Scope } from "tenon/plugin-api";
import { Catalog } from "tenon/plugin-api/catalog";
import { Args } from "tenon/plugin-api/cli";
import type { Authorisation } from "tenon/plugin-api/credentials";
import {
  CallWrappers,
  type CallWrapper,
  type Completion,
  type CompletionRequest,
  type Model,
  type ModelChoice,
  type ModelPolicy,
  type Models,
  type SelectOptions,
} from "tenon/plugin-api/models";
import { hiddenBy } from "tenon/plugin-api/kit/model-names";
import { attempt } from "./attempt.ts";
import { choiceFromFlags } from "./choice.ts";
import { Directory, type Listing } from "./directory.ts";
import type { Access } from "./endpoint.ts";
import { createImageFilter, refusedImages } from "./images.ts";
import { Namer } from "./naming.ts";
import { withRetries } from "./retry.ts";
import { Selection } from "./select.ts";

/** A key that is enumerable, so that a copy of a model keeps it, and a symbol, so that JSON never holds it. */
const ACCESS = Symbol("access");

type Wrapper = Contribution<CallWrapper, unknown>;

type Reachable = Model & {
  readonly [ACCESS]?: { readonly baseUrl: string; readonly access: Access; readonly chosen: ModelChoice };
};

export class ModelService implements Models {
  policy: ModelPolicy;
  readonly #textOnly = new Set<string>();
  readonly #withoutImages = createImageFilter();

  constructor(policy: ModelPolicy) {
    this.policy = policy;
  }

  async select(scope: Scope, { choice, previous }: SelectOptions = {}): Promise<Reachable> {
    const chosen = choice ?? choiceFromFlags(scope.use(Args), scope.use(Host).env);
    const { model, access } = await new Selection(scope, chosen, this.policy).make(previous);
    return { ...model, [ACCESS]: { baseUrl: model.baseUrl, access, chosen } };
  }

  selectBeside(scope: Scope, { provider, id, [ACCESS]: reach }: Reachable, name: string): Promise<Reachable> {
    const { baseUrl, apiKey } = reach?.chosen ?? {};
    const providers = scope.use(Catalog).providers(scope);
    const isForeign = (text: string): boolean => {
      const [prefix = "", rest] = text.split("/");
      return rest !== undefined && prefix !== provider && providers.has(prefix);
    };
    // A gateway's own ids start with a vendor's name.
    const stays = (baseUrl ?? apiKey) !== undefined && (!isForeign(name) || isForeign(id));
    const choice = stays ? { ...reach?.chosen, provider, thinking: undefined } : {};
    // Such a server gets names as they are, so a full name loses its provider here.
    const own = id.startsWith(`${provider}/`) ? `${provider}/${provider}/` : `${provider}/`;
    const isFull = stays && baseUrl !== undefined && name.startsWith(own);
    return this.select(scope, { choice: { ...choice, model: isFull ? name.slice(provider.length + 1) : name } });
  }

  async scoped(scope: Scope): Promise<ModelChoice[]> {
    const named = await new Namer(new Directory(scope), this.policy).scoped();
    return named.map(({ provider, id, level }) => ({ provider, model: id, thinking: level }));
  }

  async available(scope: Scope): Promise<Listing[]> {
    const all = await (await import("./reports.ts")).available(new Directory(scope), false);
    return all.filter((model) => (model.type ?? "chat") === "chat" && !hiddenBy(this.policy, model));
  }

  /** A copy that was pointed at another server gets no credentials. */
  async authorise(model: Reachable, signal?: AbortSignal): Promise<Authorisation> {
    return model[ACCESS]?.baseUrl === model.baseUrl ? model[ACCESS].access(signal) : {};
  }

  complete(request: CompletionRequest): Promise<Completion> {
    return withRetries(request, () => this.#send(request));
  }

  async #send(request: CompletionRequest): Promise<Completion> {
    const { model, scope } = request;
    const key = `${model.baseUrl} ${model.id}`;
    const takesImages = model.input.includes("image") && !this.#textOnly.has(key);
    const messages = takesImages ? request.messages : this.#withoutImages(request.messages);
    const completion = await this.#wrapped({ ...request, messages }, [...scope.list(CallWrappers).values()]);
    if (!completion.error || !refusedImages(completion.error, messages)) return completion;
    scope.use(Host).warn(`${model.id} does not accept images, so they are left out.`);
    this.#textOnly.add(key);
    request.emit?.({ type: "message_end", message: completion.message });
    return this.#send(request);
  }

  async #wrapped(request: CompletionRequest, [outer, ...inner]: Wrapper[]): Promise<Completion> {
    if (!outer) return attempt(request, (signal) => this.authorise(request.model, signal));
    return (await outer.load())(request, (changed) => this.#wrapped(changed, inner));
  }
}
