import { definePlugin, type Awaitable, type Scope } from "tenon/plugin-api";
import { readJson, wholeNumber } from "tenon/plugin-api/kit/http-routes";
import { LiveChats } from "tenon/plugin-api/live";
import { Routes, type Route } from "tenon/plugin-api/serve";
import { answer, Feeds, inputOf } from "./chats.ts";
import { pageFile } from "./files.ts";
import { cleaned, imagesOf, pageOf } from "./items.ts";
import { overview, remove, rename, search } from "./sessions.ts";
import { graphsOf } from "./tasks.ts";
import type { Answer } from "./wire.ts";

const TEXT = { type: "string" };
const BODIES = {
  name: { type: "object", properties: { name: TEXT }, required: ["name"] },
  input: {
    type: "object",
    properties: { text: TEXT, images: { type: "array", items: TEXT, maxItems: 20 }, followUp: { type: "boolean" } },
    required: ["text"],
  },
  answer: { type: "object", properties: { choice: { type: "integer" }, text: TEXT, action: TEXT } },
};

interface Typed {
  readonly text: string;
  /** Base64. */
  readonly images?: readonly string[];
  readonly followUp?: boolean;
}

interface Asked {
  readonly request: Request;
  readonly scope: Scope;
  readonly params: Readonly<Record<string, string>>;
  /** The session's. */
  readonly id: string;
  readonly signal: AbortSignal;
}

/** What the handler returns is sent as JSON, unless it is a response. */
const routeOf = (handler: (asked: Asked) => Awaitable<unknown>): Route => ({
  async handle(request, context) {
    const result = await handler({ request, ...context, id: context.params["id"] ?? "" });
    return result instanceof Response ? result : Response.json(result ?? {});
  },
});

export default definePlugin((ctx) => {
  const feeds = new Feeds();
  ctx.onDispose(() => feeds.close());
  const route = (name: string, handler: Parameters<typeof routeOf>[0]): void =>
    void ctx.contribute(Routes, name, routeOf(handler));

  for (const name of ["GET /", "GET /*"]) route(name, ({ request, scope }) => pageFile(request, scope));
  route("GET /api/tasks", ({ scope }) => graphsOf(scope));
  route("GET /api/search", ({ request, scope, signal }) =>
    search(new URL(request.url).searchParams.get("q") ?? "", scope, signal),
  );
  route("GET /api/sessions", ({ request, scope }) => overview(wholeNumber(request, "limit") ?? 100, scope));
  route("POST /api/sessions", async ({ scope }) => ({ id: await feeds.start(scope) }));
  route("DELETE /api/sessions/:id", ({ id, scope }) => remove(id, scope));
  route("PATCH /api/sessions/:id", async ({ request, id, scope }) =>
    rename(id, (await readJson<{ name: string }>(request, BODIES.name, scope)).name, scope),
  );

  route("GET /api/sessions/:id/events", ({ id, scope, signal }) => feeds.watch(id, scope, signal));
  route("GET /api/sessions/:id/items", async ({ request, id, scope }) => {
    const read = await feeds.read(id, scope);
    return pageOf(read.transcript.blocks, read.scope, wholeNumber(request, "before"));
  });
  route("GET /api/sessions/:id/items/:item/images", async ({ id, params, scope }) => {
    const { blocks } = (await feeds.read(id, scope)).transcript;
    return imagesOf(blocks.find((block) => block.id === Number(params["item"])));
  });

  route("POST /api/sessions/:id/input", async ({ request, id, scope }) => {
    const { text, images = [], followUp = false } = await readJson<Typed>(request, BODIES.input, scope);
    const input = await inputOf(text, images, scope);
    (await feeds.open(id, scope)).submit(input, followUp);
  });
  route("POST /api/sessions/:id/stop", async ({ id, scope }) => ({
    dropped: (await (await scope.load(LiveChats)).get(id)?.chat.interrupt()) ?? [],
  }));
  route("POST /api/sessions/:id/suggest", async ({ request, id, scope }) => {
    const { text } = await readJson<Typed>(request, BODIES.input, scope);
    return cleaned((await (await feeds.open(id, scope)).live.chat.suggest(text)) ?? { from: 0, items: [] });
  });
  route("POST /api/sessions/:id/dialogs/:dialog", async ({ request, id, params, scope }) => {
    const given = await readJson<Answer>(request, BODIES.answer, scope);
    answer((await scope.load(LiveChats)).get(id), params["dialog"] ?? "", given);
  });
});
