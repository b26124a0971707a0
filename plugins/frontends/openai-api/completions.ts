import { addAbortListener } from "node:events";
import { codeOf, explain, UsageError, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { HttpError, readJson } from "tenon/plugin-api/kit/http-routes";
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

export class Completions {
  readonly #clients = new WeakMap<Session, ClientSide>();
  /** For clients that name no session: the one in which each conversation took place, by its digest. */
  readonly #sessionIds = new Map<string, string>();

  async handle(request: Request, { scope, signal }: RouteContext): Promise<Response> {
    const body = await readJson<ChatRequest>(request, schema, scope);
    requireSomethingSaid(body);
    const history = new History(body.messages);
    const { session } = (await this.#open(request.headers.get(SESSION_HEADER), history, scope)).chat;
    const client = this.#clientOf(session);
    if (client.isAnswering || (session.busy && client.waitingIds.length === 0)) throw busy();
    client.isAnswering = true;
    const run = async (onDelta?: (delta: Delta) => void): Promise<Reply> => {
      try {
        await chooseModel(session, body.model);
        const start = await history.prepare(session, client);
        signal.throwIfAborted();
        client.adopt(body);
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
    const id = named || this.#sessionIds.get(known);
    // Whoever sends the same conversation next is trying it again, and gets a session of their own.
    this.#sessionIds.delete(known);
    const target = id ? ({ kind: "named", id } as const) : ({ kind: "new" } as const);
    try {
      return await (await scope.load(LiveChats)).open(scope, { door: "api", unattended: true, target });
    } catch (cause) {
      if (codeOf(cause) !== "session_in_use") throw cause;
      throw new HttpError(409, explain(cause), { code: "session_busy", cause });
    }
  }

  #clientOf(session: Session): ClientSide {
    const known = this.#clients.get(session);
    if (known) return known;
    const client = new ClientSide(session);
    this.#clients.set(session, client);
    session.scope.contribute(NoticeRenderers, CONTINUE_NOTICE, () => undefined);
    return client;
  }

  #remember(session: Session, history: History, { content, calls }: Reply): void {
    const digest = history.digestWith({ role: "assistant", content, tool_calls: calls });
    // A log cannot be continued from between a call and its result.
    if (calls.length === 0) mark(session, digest);
    this.#sessionIds.set(digest, session.log.id);
    const [oldest = ""] = this.#sessionIds.keys();
    if (this.#sessionIds.size > MAX_REMEMBERED) this.#sessionIds.delete(oldest);
  }
}
