import type { Scope } from "tenon/plugin-api";
import { EventStream, HttpError, readJson } from "tenon/plugin-api/kit/http-routes";
import { Transcript } from "tenon/plugin-api/kit/line-transcript";
import { viewText } from "tenon/plugin-api/kit/view-text";
import { LiveChats, type LiveChat, type LiveEvent } from "tenon/plugin-api/live";
import type { Route } from "tenon/plugin-api/serve";
import { isAgentDoor } from "./supervisor.ts";

/** What an attached terminal is sent. */
export type AttachEvent =
  | { readonly type: "text"; readonly text: string }
  | Extract<LiveEvent, { type: `dialog_${string}` }>;

const MESSAGE = { type: "object", required: ["text"], properties: { text: { type: "string" } } };

async function liveChat(scope: Scope, id = ""): Promise<LiveChat> {
  const live = (await scope.load(LiveChats)).get(id);
  if (live && isAgentDoor(live.door)) return live;
  throw new HttpError(404, `The agent ${id} is not running.`, { code: "agent_ended" });
}

export const events: Route = {
  async handle(_, { scope, params, signal }) {
    const live = await liveChat(scope, params["id"]);
    const stream = new EventStream(signal);
    const send = (event: AttachEvent): void => stream.send(JSON.stringify(event));
    const transcript = new Transcript({
      write: (text) => send({ type: "text", text }),
      prompt: () => {},
      hasEchoed: false,
    });
    const inTurn = (act: () => void): void => void transcript.flushed().then(act);
    function relay(event: LiveEvent): void {
      if (event.type === "dialog_opened" || event.type === "dialog_closed") inTurn(() => send(event));
      else if (event.type === "view_shown") transcript.write(`${viewText(event.view)}\n`);
      else if (event.type === "chat_closed") inTurn(() => stream.end());
    }
    for (const undo of [transcript.follow(live.chat.session), live.watch(relay)])
      stream.ended.addEventListener("abort", undo);
    for (const dialog of live.dialogs) relay({ type: "dialog_opened", dialog });
    return stream.response;
  },
};

export const messages: Route = {
  async handle(request, { scope, params }) {
    const { text } = await readJson<{ text: string }>(request, MESSAGE, scope);
    return Response.json({ disposition: await (await liveChat(scope, params["id"])).chat.send(text) });
  },
};
