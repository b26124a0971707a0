import { explain, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Images } from "tenon/plugin-api/images";
import { textBlocks } from "tenon/plugin-api/kit/attachments";
import { EventStream, HttpError } from "tenon/plugin-api/kit/http-routes";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { LiveChats, type LiveChat } from "tenon/plugin-api/live";
import type { InputBlock } from "tenon/plugin-api/messages";
import { SessionLibrary, type SessionInfo } from "tenon/plugin-api/session-library";
import { Feed } from "./feed.ts";
import { cleaned, pageOf } from "./items.ts";
import { rowOf, storedSession } from "./sessions.ts";
import { Transcript } from "./transcript.ts";
import type { Answer, Update } from "./wire.ts";

const DOOR = "web";
const FOLLOW_MS = 2000;

/** The chats that pages have looked at. */
export class Feeds {
  readonly #feeds = new Map<LiveChat, Feed>();

  async start(scope: Scope): Promise<string> {
    const live = await (await scope.load(LiveChats)).open(scope, { door: DOOR, target: { kind: "new" } });
    return this.#feedOf(live).live.chat.session.log.id;
  }

  /** Resumes the session if it is not open. */
  async open(id: string, scope: Scope): Promise<Feed> {
    const chats = await scope.load(LiveChats);
    const info = chats.get(id) ? undefined : await storedSession(id, scope);
    if (info?.role && info.parentId)
      throw new HttpError(409, "This is a thread of another session.", { code: "session_is_thread" });
    const live = await chats.open(scope, { door: DOOR, givesWay: true, target: { kind: "existing", id } });
    const isResumed = live.door === DOOR && !this.#feeds.has(live);
    const feed = this.#feedOf(live);
    if (isResumed) feed.isOnlyRead = true;
    return feed;
  }

  /** Opens nothing. */
  async read(id: string, scope: Scope): Promise<Pick<Feed, "transcript" | "scope">> {
    const live = (await scope.load(LiveChats)).get(id);
    return live
      ? this.#feedOf(live)
      : { scope, transcript: await storedTranscript(await storedSession(id, scope), scope) };
  }

  /** A session that cannot be opened, such as one that a terminal holds, is shown as it is stored. */
  async watch(id: string, scope: Scope, signal: AbortSignal): Promise<Response> {
    try {
      const feed = await this.open(id, scope);
      const stream = new EventStream(signal);
      feed.attach(stream);
      return stream.response;
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      return watchStored(await storedSession(id, scope), explain(error), scope, signal);
    }
  }

  close(): void {
    for (const feed of this.#feeds.values()) feed.close();
  }

  #feedOf(live: LiveChat): Feed {
    const known = this.#feeds.get(live);
    if (known) return known;
    const feed = new Feed(live);
    this.#feeds.set(live, feed);
    void live.chat.closed.then(() => this.#feeds.delete(live));
    return feed;
  }
}

async function storedTranscript(info: SessionInfo, scope: Scope): Promise<Transcript> {
  const { entries, headId } = await (await scope.load(SessionLibrary)).read(info);
  return new Transcript(pathTo(entries, headId), { isRunning: true });
}

/** The stream ends when the session changes, and so the page asks again. */
async function watchStored(info: SessionInfo, why: string, scope: Scope, signal: AbortSignal): Promise<Response> {
  const page = await pageOf((await storedTranscript(info, scope)).blocks, scope);
  const state = cleaned({ id: info.id, title: rowOf(info).title, whyReadOnly: why });
  const stream = new EventStream(signal);
  stream.send(JSON.stringify([{ type: "reset", epoch: info.id, state, ...page }] satisfies Update[]));
  async function check(): Promise<void> {
    const now = await storedSession(info.id, scope).catch(() => undefined);
    if (now?.updatedAt !== info.updatedAt) stream.end();
    if (!stream.ended.aborted) setTimeout(() => void check(), FOLLOW_MS).unref();
  }
  void check();
  return stream.response;
}

export async function inputOf(text: string, files: readonly string[], scope: Scope): Promise<InputBlock[]> {
  const blocks = textBlocks(text);
  for (const bytes of files.map((base64) => Buffer.from(base64, "base64"))) {
    const images = await scope.load(Images);
    if (!images.recognises(bytes))
      throw new UsageError("Only PNG, JPEG, GIF and WebP images can be attached.", { code: "bad_image" });
    blocks.push(await images.attach(bytes));
  }
  return blocks;
}

export function answer(live: LiveChat | undefined, id: string, { choice, text, action }: Answer): void {
  const dialog = live?.dialogs.find((each) => each.id === id);
  if (!live || !dialog) throw new HttpError(409, "That question no longer waits.", { code: "dialog_closed" });
  const offered =
    dialog.kind === "select" ? dialog.options : dialog.kind === "pick" ? dialog.choices.map(({ value }) => value) : [];
  const value = choice === undefined ? text : offered[choice];
  if ((choice !== undefined && value === undefined) || !live.answer(id, value, action))
    throw new UsageError("The question does not offer that answer.", { code: "bad_request" });
}
