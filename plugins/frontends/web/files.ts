// The page's own files: those that the build made, or the user's.
import { readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { getMimeType } from "hono/utils/mime";
import { defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { isInside, resolveTyped } from "tenon/plugin-api/kit/paths";
import { GZIPPED } from "./page.generated.ts";

const WebUiDir = defineSetting<string | undefined>("webUiDir");

/** An artifact's frame inherits this, which is why styles may be inline. They can load nothing from elsewhere. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "connect-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "font-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

/** Hidden files stay hidden, and a link leads nowhere outside the directory. */
async function readWithin(directory: string, name: string): Promise<Buffer<ArrayBuffer> | undefined> {
  const decoded = decodeURIComponent(name);
  const [root, path] = await Promise.all([realpath(directory), realpath(join(directory, decoded))]);
  return isInside(root, path) && !/(^|[\\/])\./.test(decoded) ? readFile(path) : undefined;
}

export async function pageFile(request: Request, scope: Scope): Promise<Response> {
  const name = new URL(request.url).pathname.replace(/\/$/, "/index.html").slice(1);
  const headers = {
    "content-type": getMimeType(name) ?? "application/octet-stream",
    "content-security-policy": POLICY,
    "x-dns-prefetch-control": "off",
  };
  const typed = scope.use(Settings).get(WebUiDir);
  const directory = typed && resolveTyped(typed, scope.use(Host).cwd);
  const body = directory ? await readWithin(directory, name).catch(() => undefined) : undefined;
  if (body) return new Response(body, { headers });
  const builtIn = directory ? undefined : GZIPPED.get(name);
  if (!builtIn) {
    const message =
      directory && name === "index.html"
        ? `There is no index.html in ${directory}.`
        : `There is no route GET /${name}.`;
    throw new HttpError(404, message, { code: "not_found" });
  }
  const bytes = Buffer.from(builtIn, "base64");
  return request.headers.get("accept-encoding")?.includes("gzip")
    ? new Response(bytes, { headers: { ...headers, "content-encoding": "gzip" } })
    : new Response(gunzipSync(bytes), { headers });
}
