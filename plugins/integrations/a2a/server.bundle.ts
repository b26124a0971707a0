import { A2A_VERSION_HEADER, TaskState } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import { JsonRpcTransportHandler, ServerCallContext, validateVersion } from "@a2a-js/sdk/server";
import { defineService, defineSetting, Settings, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { EventStream } from "tenon/plugin-api/kit/http-routes";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import type { RouteContext } from "tenon/plugin-api/serve";
import { cardOf, LEGACY_VERSION, parsedCard } from "./server/card.ts";
import { Handler, type Tasks } from "./server/handler.ts";
import { STOPPED, TaskStore } from "./server/store.ts";

const Serve = defineSetting<{ readonly host: string; readonly port: number }>("serve");
const NOT_JSON = { code: -32700, message: "The body is not JSON." };

/** Kept in the server's scope, so that tasks run on through a reload. */
const Running = defineService<Promise<Tasks>>("a2a.running");

async function openTasks(scope: Scope): Promise<Tasks> {
  const tasks: Tasks = { store: await TaskStore.open(scope), jobs: new Map() };
  scope.onDispose(() => {
    for (const job of tasks.jobs.values()) void job.stop(TaskState.TASK_STATE_FAILED, STOPPED);
    tasks.store.close();
  });
  return tasks;
}

function tasksOf(scope: Scope): Promise<Tasks> {
  if (!scope.has(Running)) {
    const opening = openTasks(scope);
    opening.catch(scope.provide(Running, opening));
  }
  return scope.use(Running);
}

/** By the standard, a caller that names no version speaks 0.3. */
const versionOf = ({ headers }: Request): string =>
  headers.get(A2A_VERSION_HEADER)?.split(".", 2).join(".") || LEGACY_VERSION;

export function giveCard(request: Request, { scope }: RouteContext): Response {
  const card = cardOf(scope, new URL(request.url).origin, versionOf(request));
  return Response.json(card, { headers: { vary: A2A_VERSION_HEADER } });
}

export function printCard(scope: Scope): void {
  const { host, port } = scope.use(Settings).get(Serve);
  const card = cardOf(scope, `http://${host.includes(":") ? `[${host}]` : host}:${port}`);
  scope.use(Terminal).stdout.write(`${JSON.stringify(card, null, 2)}\n`);
}

export async function call(request: Request, route: RouteContext): Promise<Response> {
  const [body, requestedVersion] = [await request.text(), versionOf(request)];
  const [parsed, isLegacy] = [tryParseJson(body), requestedVersion === LEGACY_VERSION];
  const envelope = { jsonrpc: "2.0", id: valueAt(parsed, ["id"]) ?? null };
  if (parsed === undefined) return Response.json({ ...envelope, error: NOT_JSON });
  const failure = (error: unknown): object => ({
    ...envelope,
    error: isLegacy
      ? LegacyJsonRpcTransportHandler.mapToLegacyJSONRPCError(error)
      : JsonRpcTransportHandler.mapToJSONRPCError(error),
  });
  try {
    const card = parsedCard(route.scope, new URL(request.url).origin);
    validateVersion(requestedVersion, card, "JSONRPC");
    const handler = new Handler(await tasksOf(route.scope), card, route);
    const transport = isLegacy ? new LegacyJsonRpcTransportHandler(handler) : new JsonRpcTransportHandler(handler);
    const answer = await transport.handle(
      parsed as Record<string, unknown>,
      new ServerCallContext({ requestedVersion }),
    );
    if (!(Symbol.asyncIterator in answer)) return Response.json(answer);
    // A request that is refused gets a plain error, and no stream.
    const first = await answer.next();
    const stream = new EventStream(route.signal);
    stream.send(JSON.stringify(first.value));
    void relay(answer, stream)
      .catch((error: unknown) => stream.send(JSON.stringify(failure(error))))
      .finally(() => stream.end());
    return stream.response;
  } catch (error) {
    return Response.json(failure(error));
  }
}

async function relay(events: AsyncIterable<unknown>, stream: EventStream): Promise<void> {
  for await (const event of events) {
    if (stream.ended.aborted) return;
    stream.send(JSON.stringify(event));
  }
}
