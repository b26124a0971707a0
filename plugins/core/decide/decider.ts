import { createHash } from "node:crypto";
import { defineSetting, explain, Host, messageOf, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import {
  Classifiers,
  type Classification,
  type ClassifyRequest,
  type Decide,
  type Decision,
  type DecisionQuestions,
  type DecisionRequest,
} from "tenon/plugin-api/decide";
import { fullName } from "tenon/plugin-api/kit/model-names";
import type { Usage } from "tenon/plugin-api/messages";
import { Models, type Model } from "tenon/plugin-api/models";
import { Redaction } from "tenon/plugin-api/redaction";
import { smallModel } from "tenon/plugin-api/kit/small-model";
import { askChatModel } from "./chat.ts";
import { answerOf, asMultipleChoice, normalised } from "./questions.ts";

const Options = defineSetting<{
  readonly model?: string;
  readonly thresholds?: Readonly<Record<string, number>>;
  readonly timeoutMs: number;
}>("decision");

const CACHE_SIZE = 512;

/** What is logged besides the outcome. It is filled in on the way, since a failure can cost money too. */
interface Receipt {
  model?: string;
  usage?: Usage;
}

export class Decider implements Decide {
  /** Holds probabilities, so that thresholds apply afresh. The least recently used come first. */
  readonly #cache = new Map<string, number[][]>();

  async ask<const Questions extends DecisionQuestions>(
    scope: Scope,
    request: DecisionRequest<Questions>,
  ): Promise<Decision<Questions>> {
    const receipt: Receipt = {};
    const { timeoutMs } = scope.use(Settings).get(Options);
    const decision = await within(Math.max(timeoutMs, request.timeoutMs ?? 0), request.signal, (signal) =>
      this.#decide(scope, request, signal, receipt),
    ).catch((error: unknown) => undecided(error, scope));
    log(scope, { name: request.name, ...receipt, ...decision });
    return decision as Decision<Questions>;
  }

  async #decide(scope: Scope, request: DecisionRequest, signal: AbortSignal, receipt: Receipt): Promise<Decision> {
    const options = scope.use(Settings).get(Options);
    const asked = Object.entries(request.questions);
    const questions = asked.map(([name, question]) => asMultipleChoice(name, question));
    const state = JSON.stringify(request.state ?? null);
    const model = request.model ?? (await smallModel(scope, options.model));
    receipt.model = fullName(model);

    const key = createHash("sha256")
      .update(JSON.stringify([model, questions, state]))
      .digest("base64");
    let probabilities = this.#cache.get(key);
    if (!probabilities) {
      const classify = await backendFor(model, scope);
      const authorisation = await scope.use(Models).authorise(model, signal);
      const found = await classify({
        ...authorisation,
        baseUrl: model.baseUrl,
        scope,
        signal,
        model,
        state,
        questions,
      });
      receipt.usage = found.usage;
      request.onUsage?.(found.usage);
      probabilities = questions.map((question, index) => normalised(question, found.probabilities[index]));
    }
    this.#remember(key, probabilities);

    const answers = asked.map(([name, question], index) => {
      const threshold = options.thresholds?.[`${request.name}.${name}`] ?? question.threshold;
      return [name, answerOf(question, probabilities[index] ?? [], threshold)] as const;
    });
    return { status: "decided", answers: Object.fromEntries(answers) };
  }

  #remember(key: string, probabilities: number[][]): void {
    this.#cache.delete(key);
    this.#cache.set(key, probabilities);
    const [oldest = key] = this.#cache.keys();
    if (this.#cache.size > CACHE_SIZE) this.#cache.delete(oldest);
  }
}

async function backendFor(model: Model, scope: Scope): Promise<(request: ClassifyRequest) => Promise<Classification>> {
  if (model.type === "image") throw new Error(`${fullName(model)} is an image model.`);
  if (model.type !== "classifier") return askChatModel;
  const classifier = scope.list(Classifiers).get(model.api);
  if (!classifier) throw new Error(`No plugin can ask a classifier in the wire format "${model.api}".`);
  return classifier.load();
}

/** Rejects on time even if the work ignores its signal, as the loading of a local model does. */
async function within<T>(
  timeoutMs: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (): void => controller.abort(new Error("The decision was cancelled."));
  const timer = setTimeout(() => controller.abort(new Error(`No answer came in ${timeoutMs / 1000} s.`)), timeoutMs);
  outer?.addEventListener("abort", stop);
  try {
    return await new Promise<T>((resolve, reject) => {
      controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
      if (outer?.aborted) stop();
      else work(controller.signal).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", stop);
    controller.abort();
  }
}

/** Servers quote keys in their errors. */
async function undecided(error: unknown, scope: Scope): Promise<Decision> {
  const reason = explain(error);
  return { status: "undecided", reason: scope.has(Redaction) ? (await scope.load(Redaction)).redact(reason) : reason };
}

function log(scope: Scope, data: object): void {
  try {
    if (scope.has(Session)) scope.use(Session).append({ type: "custom", customType: "decision", data });
  } catch (error) {
    scope.use(Host).warn(`A decision could not be logged: ${messageOf(error)}`, error);
  }
}
