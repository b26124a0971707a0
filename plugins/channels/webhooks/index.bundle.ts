import { createHash, randomBytes, randomUUID } from "node:crypto";
import { codeOf, definePlugin, defineSetting, explain, Settings, UsageError } from "tenon/plugin-api";
import { Channels, type Channel, type ChannelLink, type Recipient } from "tenon/plugin-api/channels";
import { listenFor, whileLinked } from "tenon/plugin-api/kit/channel-links";
import { HttpError, readJson } from "tenon/plugin-api/kit/http-routes";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { Routes, TokenIssuers } from "tenon/plugin-api/serve";

const Webhooks = defineSetting<{ readonly port: number }>("webhooks");

const ROUTE = "POST /hooks/agent";
const STATUS_OF_CODE: Readonly<Record<string, number>> = {
  bad_recipient: 400,
  budget_exceeded: 429,
  gateway_busy: 429,
};

interface Body {
  readonly message: string;
  readonly name?: string;
  readonly sessionKey?: string;
  readonly deliver?: Recipient;
}

const WORD = { type: "string", minLength: 1, maxLength: 200 };
const BODY = {
  type: "object",
  required: ["message"],
  additionalProperties: false,
  properties: {
    message: { type: "string", pattern: "\\S" },
    name: WORD,
    sessionKey: WORD,
    deliver: {
      type: "object",
      required: ["channel"],
      additionalProperties: false,
      properties: { channel: WORD, to: WORD },
    },
  },
};

const digest = (text: string): string => createHash("sha256").update(text).digest("hex");

async function answer(request: Request, link: ChannelLink): Promise<Response> {
  const { message, name, sessionKey, deliver } = await readJson<Body>(request, BODY, link.scope);
  const id = request.headers.get("idempotency-key") || randomUUID();
  const conversation = sessionKey ? `key ${sessionKey}` : `once ${id}`;
  const text = name ? `From the webhook ${JSON.stringify(name)}:\n${message}` : message;
  try {
    const reply = link.submit({ id, conversation, text, deliver });
    if (!reply) return Response.json({ status: "duplicate" });
    if (deliver) return Response.json({ status: "accepted" }, { status: 202 });
    return Response.json({ status: "done", reply: redacted(link.scope, await reply) });
  } catch (cause) {
    const code = codeOf(cause) ?? "internal";
    throw new HttpError(STATUS_OF_CODE[code] ?? 500, explain(cause), { code, cause });
  }
}

const channel: Channel = {
  async run(link) {
    const { scope, credentials } = link;
    const token = credentials["TENON_HOOKS_TOKEN"] ?? "";
    if (!/^[!-~]{16,}$/.test(token))
      throw new UsageError("TENON_HOOKS_TOKEN must be at least 16 characters, with no spaces.", { code: "bad_token" });
    const caller = { name: "hooks", routes: [ROUTE] };
    scope.contribute(TokenIssuers, "hooks", (given) => (digest(given) === digest(token) ? caller : undefined));
    scope.contribute(Routes, ROUTE, { maxBodyBytes: 65_536, handle: (request) => answer(request, link) });
    const port = { number: scope.use(Settings).get(Webhooks).port, setting: "webhooks.port" };
    link.ready({ label: `${await listenFor(link, "hooks", port)}/hooks/agent` });
    await whileLinked(link);
  },
  async signIn(_, ui) {
    const token = randomBytes(24).toString("hex");
    ui.show(
      `Callers send this header. It opens nothing else, and is not shown again:\n  Authorization: Bearer ${token}`,
    );
    return { TENON_HOOKS_TOKEN: token };
  },
};

export default definePlugin((ctx) => void ctx.contribute(Channels, "hooks", channel));
