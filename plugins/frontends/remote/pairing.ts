// A code opens only the page and the route that exchanges it, once, for a device's token.
import { createHash, randomBytes } from "node:crypto";
import type { Scope } from "tenon/plugin-api";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { Routes, type Caller, type RouteContext } from "tenon/plugin-api/serve";
import { changeState, readState } from "./state.ts";

export const CODE_MINUTES = 5;
export const PAIR_ROUTE = "POST /api/pair";
const KINDS = ["iPhone", "iPad", "Android", "Windows", "Macintosh", "Linux"];

const hashOf = (token: string): string => createHash("sha256").update(token).digest("hex");

/** What the web UI uses. */
export const isForDevices = (route: string): boolean =>
  /^GET \/\*?$|^\w+ \/api\/(sessions|search|tasks|artifacts|usage)\b/.test(route);

/** It replaces the code before it. */
export async function issueCode(scope: Scope): Promise<{ readonly code: string; readonly expiresAt: number }> {
  const [code, expiresAt] = [`pair-${randomBytes(16).toString("base64url")}`, Date.now() + CODE_MINUTES * 60_000];
  await changeState(scope, () => ({ code: { hash: hashOf(code), expiresAt } }));
  return { code, expiresAt };
}

export function callerOf(token: string, scope: Scope): Caller | undefined {
  if (!/^(pair|device)-/.test(token)) return undefined;
  const [{ code, devices }, hash] = [readState(scope), hashOf(token)];
  if (code?.hash === hash && Date.now() < code.expiresAt)
    return { name: `code ${hash}`, routes: ["GET /", PAIR_ROUTE] };
  const device = devices.find((each) => each.hash === hash);
  return device && { name: `device ${device.id}`, routes: [...scope.list(Routes).keys()].filter(isForDevices) };
}

export async function pair(request: Request, { scope, caller }: RouteContext): Promise<Response> {
  const token = `device-${randomBytes(32).toString("base64url")}`;
  const kind = KINDS.find((each) => request.headers.get("user-agent")?.includes(each)) ?? "Unknown";
  await changeState(scope, ({ code, devices }) => {
    // Checked under the lock, since two requests with one code may both have been let in.
    if (caller.name !== `code ${code?.hash}`)
      throw new HttpError(403, "Pairing takes a code that has not been used.", { code: "forbidden" });
    return {
      code: undefined,
      devices: [...devices, { id: randomHex(6), kind, hash: hashOf(token), pairedAt: Date.now() }],
    };
  });
  return Response.json({ token });
}
