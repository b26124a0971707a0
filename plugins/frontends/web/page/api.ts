// The server, and the token that opens it.
import { createParser } from "eventsource-parser";

const TOKEN = "tenon.token";
/** The server sends something every few seconds, so a stream that is silent for this long is dead. */
const SILENCE_MS = 12_000;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Its `refused` event says that the token no longer opens the server. */
export const access = new EventTarget();

interface Options {
  readonly body?: unknown;
  readonly signal?: AbortSignal | undefined;
  readonly token?: string;
}

/** `route` is such as `GET /api/sessions`. Rejects unless the status is 2xx. */
export async function request(route: string, { body, signal, token }: Options = {}): Promise<Response> {
  const [method, path = ""] = route.split(" ");
  const response = await fetch(path, {
    method,
    signal,
    credentials: "omit",
    headers: { authorization: `Bearer ${token ?? localStorage.getItem(TOKEN)}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "tenon cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && !token) access.dispatchEvent(new Event("refused"));
  const failure = await response.json().catch(() => undefined);
  throw new ApiError(response.status, failure?.error?.message ?? `The server answered ${response.status}.`);
}

export const call = async <T>(route: string, body?: unknown, signal?: AbortSignal): Promise<T> =>
  (await request(route, { body, signal })).json();

export const sessionPath = (id: string): string => `/api/sessions/${encodeURIComponent(id)}`;

/** Takes the token out of the address, and keeps it if it works. A pairing code is exchanged for this device's token. */
export async function signIn(): Promise<void> {
  const token = new URLSearchParams(location.search).get("token");
  history.replaceState(null, "", location.pathname + location.hash);
  if (!token) return;
  const isCode = token.startsWith("pair-");
  const response = await request(isCode ? "POST /api/pair" : "GET /", { token });
  localStorage.setItem(TOKEN, isCode ? (await response.json()).token : token);
}

/** Resolves when the server ends the stream. */
export async function listen<T>(path: string, signal: AbortSignal, take: (event: T) => void): Promise<void> {
  const silence = new AbortController();
  const { body } = await request(`GET ${path}`, { signal: AbortSignal.any([signal, silence.signal]) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
  while (reader) {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const { value } = await reader.read().finally(() => clearTimeout(timer));
    if (value === undefined) return;
    parser.feed(value);
  }
}

export function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
