import { addAbortListener } from "node:events";
import type { Server } from "node:http";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Args, Terminal } from "../cli.ts";
import { messageOf } from "../errors.ts";
import { Host } from "../host.ts";
import type { Scope } from "../scope.ts";
import { Ui } from "../ui.ts";
import { oneLine } from "./text.ts";

export interface SignIn {
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly say: (text: string) => void;
}

const PASTE = "If the browser is on another machine, paste the address that it ends on here.";

/** Opens an address if the user is at a terminal and has not given `--no-browser`. */
export function offerBrowser(address: string, scope: Scope): void {
  if (scope.use(Args).has("no-browser") || scope.use(Terminal).kindOf("stdin") !== "terminal") return;
  // Required, since the bundle would take this ES module's namespace for its default export.
  const { default: open }: typeof import("open") = createRequire(import.meta.filename)("open");
  open(address).catch((error: unknown) =>
    scope.use(Host).warn(`No browser could be opened: ${messageOf(error)}`, error),
  );
}

/** Hands over each line that the user pastes, until `signal` aborts. A frontend owns stdin, so it gets a dialog. */
async function takePasted({ scope, signal, say }: SignIn, take: (line: string) => void): Promise<void> {
  if (!scope.has(Ui)) {
    say(PASTE);
    return void createInterface({ input: scope.use(Terminal).stdin, signal }).on("line", take);
  }
  while (!signal.aborted) {
    const line = await scope.use(Ui).input({ title: PASTE, signal });
    if (line === undefined) return;
    take(line);
  }
}

/** Waits for the browser, or for its address to be pasted. A redirect that is not ours is turned away. */
export async function awaitRedirect(
  server: Server,
  isOurs: (url: URL) => boolean,
  signIn: SignIn,
): Promise<URLSearchParams> {
  const { signal, say } = signIn;
  const ours = (address = ""): URL | undefined => {
    const url = URL.canParse(address, "http://localhost") ? new URL(address, "http://localhost") : undefined;
    return url && isOurs(url) ? url : undefined;
  };
  const ended = new AbortController();
  const { searchParams } = await new Promise<URL>((resolve, reject) => {
    addAbortListener(signal, () => reject(signal.reason));
    server.on("request", (request, response) => {
      const url = ours(request.url);
      response.writeHead(url ? 200 : 400, { "content-type": "text/plain; charset=utf-8" });
      response.end(url ? "You can close this tab and return to tenon." : "This is not the sign-in that tenon started.");
      if (url) response.once("close", () => resolve(url));
    });
    takePasted({ ...signIn, signal: ended.signal }, (line) => {
      const url = ours(line.trim());
      if (url) ended.abort();
      if (url) resolve(url);
      else if (line.trim()) say("That address is not from this sign-in. Paste the whole of it.");
    }).catch(reject);
  }).finally(() => ended.abort());
  return searchParams;
}

export const whyNoCode = (answer: URLSearchParams): string =>
  oneLine(answer.get("error_description") ?? answer.get("error") ?? "no code came back", 300);
