import { addAbortListener } from "node:events";
import { Protocol } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  ElicitRequestSchema,
  InitializeResultSchema,
  LATEST_PROTOCOL_VERSION,
  ResultSchema,
  SUPPORTED_PROTOCOL_VERSIONS,
  type ElicitRequest,
  type ElicitResult,
  type Notification,
  type Progress,
  type Request,
  type Result,
} from "@modelcontextprotocol/sdk/types.js";
import { TenonError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { valueAt } from "tenon/plugin-api/kit/records";
import { Thread } from "tenon/plugin-api/threads";
import type { Caller, Params } from "./contract.ts";
import { elicit } from "./elicit.ts";
import { STATELESS, withMeta } from "./stateless.ts";

const CAPABILITIES = { elicitation: { form: {}, url: {} } };
/** The SDK's timer cannot be paused while the user is asked, so it is set out of the way. */
const NEVER_MS = 2 ** 31 - 1;
const MAX_ROUNDS = 20;

export interface Greeting {
  readonly protocolVersion: string;
  readonly capabilities: unknown;
  readonly instructions: string | undefined;
}

interface Pending {
  readonly caller: Caller | undefined;
  readonly timer: NodeJS.Timeout;
}

const topSession = (scope: Scope): Session =>
  scope.has(Thread) ? topSession(scope.use(Thread).parent.scope) : scope.use(Session);

function progressText({ progress, total, message }: Progress): string {
  return [message, total === undefined ? progress : `${progress}/${total}`]
    .filter((part) => part !== undefined)
    .join(" ");
}

/** The client's end of the protocol. The SDK's `Client` must shake hands, and rejects a list for one bad tool. */
export class Peer extends Protocol<Request, Notification, Result> {
  readonly #name: string;
  readonly #info: object;
  readonly #timeoutMs: number;
  readonly #pending = new Set<Pending>();
  #isStateless = false;
  #questions = 0;

  constructor(name: string, version: string, timeoutMs: number) {
    super();
    this.#name = name;
    this.#info = { name: "tenon", version };
    this.#timeoutMs = timeoutMs;
    this.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => this.#answer(params, signal));
  }

  async shakeHands(): Promise<Greeting> {
    const params = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: CAPABILITIES, clientInfo: this.#info };
    const { protocolVersion, capabilities, instructions } = InitializeResultSchema.parse(
      await this.ask("initialize", params),
    );
    if (!SUPPORTED_PROTOCOL_VERSIONS.includes(protocolVersion))
      throw new Error(`It speaks revision ${protocolVersion} of the protocol, which tenon does not know.`);
    this.transport?.setProtocolVersion?.(protocolVersion);
    await this.notification({ method: "notifications/initialized" });
    return { protocolVersion, capabilities, instructions };
  }

  async discover(): Promise<Greeting> {
    this.#isStateless = true;
    this.transport?.setProtocolVersion?.(STATELESS);
    const { supportedVersions, capabilities, instructions } = await this.ask("server/discover", {});
    if (!Array.isArray(supportedVersions) || !supportedVersions.includes(STATELESS))
      throw new Error(`It does not speak revision ${STATELESS} of the protocol.`);
    return {
      protocolVersion: STATELESS,
      capabilities,
      instructions: typeof instructions === "string" ? instructions : undefined,
    };
  }

  /** In the stateless revision, changes are announced only while this request is open. */
  listen(): Promise<unknown> {
    const notifications = { toolsListChanged: true, promptsListChanged: true };
    const params = withMeta({ notifications }, this.#info, CAPABILITIES);
    return this.request({ method: "subscriptions/listen", params }, ResultSchema, { timeout: NEVER_MS });
  }

  /** One request, and the further rounds in which a stateless server asks for input. */
  async ask(method: string, params: Params, caller?: Caller): Promise<Params> {
    let result = await this.#send(method, params, caller);
    for (let round = 0; result["resultType"] === "input_required"; round++) {
      if (round === MAX_ROUNDS) throw new Error(`It still wanted input after ${MAX_ROUNDS} rounds.`);
      const inputResponses: Params = {};
      for (const [key, request] of Object.entries(result["inputRequests"] ?? {})) {
        const { data } = ElicitRequestSchema.safeParse(request);
        if (!data) throw new Error(`It needs ${String(valueAt(request, ["method"]))}, which tenon does not offer.`);
        inputResponses[key] = await elicit(data.params, this.#name, caller);
      }
      result = await this.#send(method, { ...params, inputResponses, requestState: result["requestState"] }, caller);
    }
    return result;
  }

  async #send(method: string, given: Params, caller: Caller | undefined): Promise<Params> {
    const stop = new AbortController();
    const seconds = this.#timeoutMs / 1000;
    const timer = setTimeout(() => {
      const late = `No answer to ${method} in ${seconds} s. To wait longer, raise "timeout" in its entry.`;
      if (this.#questions === 0) stop.abort(new TenonError(late, { code: "mcp_timeout" }));
    }, this.#timeoutMs);
    const pending = { caller, timer };
    const listening = caller && addAbortListener(caller.signal, () => stop.abort(caller.signal.reason));
    const onprogress = (progress: Progress): void => {
      timer.refresh();
      caller?.update?.(progressText(progress));
    };
    const params = this.#isStateless ? withMeta(given, this.#info, CAPABILITIES) : given;
    this.#pending.add(pending);
    try {
      caller?.signal.throwIfAborted();
      const options = { signal: stop.signal, timeout: NEVER_MS, ...(caller && { onprogress }) };
      return await this.request({ method, params }, ResultSchema, options);
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : error;
    } finally {
      this.#pending.delete(pending);
      clearTimeout(timer);
      listening?.[Symbol.dispose]();
    }
  }

  /** A question does not say which call it is for, so it is put only if all calls under way are one user's. */
  async #answer(params: ElicitRequest["params"], withdrawn: AbortSignal): Promise<ElicitResult> {
    const callers = [...this.#pending].flatMap(({ caller }) => caller ?? []);
    const last = new Set(callers.map(({ scope }) => topSession(scope))).size === 1 ? callers.at(-1) : undefined;
    this.#questions++;
    try {
      return await elicit(params, this.#name, last && { ...last, signal: AbortSignal.any([last.signal, withdrawn]) });
    } finally {
      this.#questions--;
      for (const { timer } of this.#pending) timer.refresh();
    }
  }

  // A server answers for itself when it lacks a capability.
  protected assertCapabilityForMethod(): void {}
  protected assertNotificationCapability(): void {}
  protected assertRequestHandlerCapability(): void {}
  protected assertTaskCapability(): void {}
  protected assertTaskHandlerCapability(): void {}
}
