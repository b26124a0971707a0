import type { EventStreamCodec } from "@smithy/eventstream-codec";
import type { HttpResponse } from "tenon/plugin-api/http";
import { classifyFailure, cutOff } from "tenon/plugin-api/kit/provider-errors";
import { parseEvent } from "tenon/plugin-api/kit/provider-http";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { ProviderError } from "tenon/plugin-api/providers";

const LENGTH_BYTES = 4;
const MAX_FRAME_BYTES = 32 * 1024 * 1024;

const asText = (bytes: Uint8Array): string => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();

const damaged = (origin: string, cause?: unknown): ProviderError =>
  new ProviderError("transient", `${origin} sent a damaged event stream.`, { cause });

/** Hands `onEvent` each event of AWS's binary stream, as an object whose one key is the event's type. */
export async function readFrames(
  response: HttpResponse,
  origin: string,
  onEvent: (event: object) => void,
): Promise<void> {
  const { EventStreamCodec } = await import("@smithy/eventstream-codec");
  const codec = new EventStreamCodec(asText, (text) => Buffer.from(text));
  let pending = Buffer.alloc(0);
  for await (const chunk of response.body) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= LENGTH_BYTES) {
      const length = pending.readUInt32BE();
      if (length > MAX_FRAME_BYTES) throw damaged(origin);
      if (length > pending.length) break;
      onEvent(eventIn(pending.subarray(0, length), codec, origin));
      pending = pending.subarray(length);
    }
  }
  if (pending.length > 0) throw cutOff(origin);
}

function eventIn(frame: Uint8Array, codec: EventStreamCodec, origin: string): object {
  let decoded: ReturnType<EventStreamCodec["decode"]>;
  try {
    decoded = codec.decode(frame);
  } catch (cause) {
    throw damaged(origin, cause);
  }
  const header = (name: string): string | undefined => {
    const found = decoded.headers[name];
    return found?.type === "string" ? found.value : undefined;
  };
  const body = asText(decoded.body);
  if (header(":message-type") === "event") return { [header(":event-type") ?? ""]: parseEvent(origin, body) };
  const type = header(":exception-type") ?? header(":error-code");
  const message = header(":error-message") ?? valueAt(tryParseJson(body), ["message"]) ?? body;
  throw classifyFailure(origin, { body: JSON.stringify({ type, message }) });
}
