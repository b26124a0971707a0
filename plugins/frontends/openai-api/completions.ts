import { addAbortListener } from "node:events";
import { codeOf, defineService, explain, UsageError, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { HttpError, readJson } from "tenon/plugin-api/kit/http-routes";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { LiveChats, type LiveChat } from "tenon/plugin-api/live";
import { Models } from "tenon/plugin-api/models";
import type { RouteContext } from "tenon/plugin-api/serve";
import { NoticeRenderers } from "tenon/plugin-api/views";
import { ClientSide } from "./client-side.ts";
import { CONTINUE_NOTICE, History, mark } from "./history.ts";
import { ReplyReader, type Delta, type Reply } from "./reply.ts";
import schema from "./request.schema.json" with { type: "json" };
import { isInstruction, textIn, type ChatRequest } from "./request.ts";
import { streamedResponse, wholeResponse } from "./responses.ts";

/** Stands for whatever model the session has. */
export const DEFAULT_MODEL = "tenon";
const SESSION_HEADER = "x-session-id";
const MAX_REMEMBERED = 10_000;
/** Many clients offer a tool only to get its arguments, and never send a result. */
const MAX_WAITING = 200;

/** Kept in the session's scope, so that the plugin's next copy finds it after a reload. */
const Client = defineService<ClientSide>("openai-api.client");

const busy = (): HttpError =>
  new HttpError(409, "This session is already answering.", {
    code: "session_busy",
    remedy: "Wait, or use another id.",
  });

async function chooseModel(session: Session, name = DEFAULT_MODEL): Promise<void> {
  const { scope, model } = session;
  if ([DEFAULT_MODEL, "", fullName(model)].includes(name)) return;
  try {
    session.model = await scope.use(Models).selectBeside(scope, model, name);
  } catch (cause) {
    throw new HttpError(404, explain(cause), { code: "model_not_found", cause });
  }
}

function requireSomethingSaid({ messages }: ChatRequest): void {
  const last = messages.findLast((message) => !isInstruction(message));
  if (last && (last.role !== "user" || textIn(last).trim() || JSON.stringify(last).includes('"image_url"'))) return;
  throw new UsageError("The last user message is missing or empty.", { code: "bad_request" });
}

function clientOf(session: Session): ClientSide {
  const { scope } = session;
  if (!scope.has(Client)) {
    scope.provide(Client, new ClientSide(session));
    scope.contribute(NoticeRenderers, CONTINUE_NOTICE, () => undefined);
  }
  return scope.use(Client);
}

export class Completions {
  /** The sessions whose last reply ended with calls, oldest first. */
  readonly #waiting = new Set<Session>();
  /** For clients that name no session: the one in which each conversation took place, by its digest. */
  readonly #sessionIds = new Map<string, string>();

  async handle(request: Request, { scope, signal }: RouteContext): Promise<Response> {
    const body = await readJson<ChatRequest>(request, schema, scope);
    requireSomethingSaid(body);
    const history = new History(body.messages);
    const { session } = (await this.#open(request.headers.get(SESSION_HEADER), history, scope)).chat;
    const client = clientOf(session);
    if (client.isAnswering || (session.busy && client.waitingIds.length === 0)) throw busy();
    client.isAnswering = true;
    this.#waiting.delete(session);
    const run = async (onDelta?: (delta: Delta) => void): Promise<Reply> => {
      try {
        await chooseModel(session, body.model);
        const start = await history.prepare(session, client);
        signal.throwIfAborted();
        client.adopt(body);
        client.asked = history.digest;
        start();
        const listening = addAbortListener(signal, () => void session.abort());
        const reply = await new ReplyReader(session, client, onDelta).reply.finally(listening[Symbol.dispose]);
        this.#remember(session, history, reply);
        return reply;
      } finally {
        client.isAnswering = false;
      }
    };
    const exchange = { model: body.model || DEFAULT_MODEL, headers: { [SESSION_HEADER]: session.log.id }, run };
    return body.stream ? streamedResponse(exchange, signal) : wholeResponse(exchange);
  }

  async #open(named: string | null, { known = "" }: History, scope: Scope): Promise<LiveChat> {
    const id = named || (this.#sessionIds.get(known) ?? randomHex(16));
    // Whoever sends the same conversation next is trying it again, and gets a session of their own.
    this.#sessionIds.delete(known);
    const target = { kind: "named", id } as const;
    try {
      return await (await scope.load(LiveChats)).open(scope, { door: "api", unattended: true, target });
    } catch (cause) {
      if (codeOf(cause) !== "session_in_use") throw cause;
      throw new HttpError(409, explain(cause), { code: "session_busy", cause });
    }
  }

  /** A result that comes for a run that was stopped still counts, as part of the client's history. */
  #letWait(session: Session): void {
    const [oldest = session] = this.#waiting.add(session);
    if (this.#waiting.size <= MAX_WAITING) return;
    this.#waiting.delete(oldest);
    if (!oldest.closing.aborted) void oldest.abort();
  }

  #remember(session: Session, history: History, { content, calls }: Reply): void {
    const digest = history.digestWith({ role: "assistant", content, tool_calls: calls });
    // A log cannot be continued from between a call and its result.
    if (calls.length === 0) mark(session, digest);
    else this.#letWait(session);
    this.#sessionIds.set(digest, session.log.id);
    const [oldest = ""] = this.#sessionIds.keys();
    if (this.#sessionIds.size > MAX_REMEMBERED) this.#sessionIds.delete(oldest);
  }
}
