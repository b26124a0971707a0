import type { HttpResponse } from "tenon/plugin-api/http";
import { bearer, send } from "tenon/plugin-api/kit/provider-http";
import type { Endpoint } from "tenon/plugin-api/providers";

/** The base URL may be the server's root, or the one for either of its APIs. */
export function callServer(endpoint: Endpoint, route: string, body?: string | Uint8Array): Promise<HttpResponse> {
  const url = new URL(endpoint.baseUrl);
  url.pathname = `${url.pathname.replace(/(\/v1|\/api(\/chat)?)?\/*$/, "")}/api/${route}`;
  return send(endpoint, url, bearer(endpoint.apiKey), body);
}
