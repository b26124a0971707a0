// An artifact is `<id>/<name>` and, written last, `<id>.json`, in a private directory for each project.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { Artifact } from "tenon/plugin-api/artifacts";
import { Files } from "tenon/plugin-api/files";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { projectData } from "tenon/plugin-api/kit/project-data";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { existingPath } from "tenon/plugin-api/kit/tool-paths";
import type { ToolOutput } from "tenon/plugin-api/tools";

const MAX_MB = 64;
const MAX_NAME_BYTES = 200;

const directoryOf = (scope: Scope): string => projectData(scope.use(Host), "artifacts");

export async function publish(typed: string, filename: string | undefined, scope: Scope): Promise<ToolOutput> {
  const { path, kind, size } = await existingPath(scope, typed);
  if (kind !== "file") throw new Error(`${typed} is a directory. Publish one file, such as an archive of it.`);
  if (size > MAX_MB * 2 ** 20) throw new Error(`${typed} is over ${MAX_MB} MB.`);
  const name = filename ?? basename(typed);
  if (/^\.\.?$|[\\/\p{Cc}\p{Bidi_Control}]/u.test(name) || Buffer.byteLength(name) > MAX_NAME_BYTES)
    throw new Error(`Give a filename of up to ${MAX_NAME_BYTES} bytes, with no directory or control character in it.`);

  const bytes = await scope.use(Files).read(path, 0, size);
  const id = randomHex(16);
  const artifact: Artifact = {
    id,
    name,
    size: bytes.length,
    sessionId: scope.use(Session).log.id,
    createdAt: Date.now(),
  };
  const place = join(directoryOf(scope), id);
  await mkdir(place, { recursive: true, mode: 0o700 });
  replaceFile(join(place, name), bytes, 0o600);
  replaceFile(`${place}.json`, JSON.stringify(artifact), 0o600);
  return {
    text: `Published ${name}. The user finds it in the web UI, and at ${join(place, name)}`,
    details: { artifact: id },
  };
}

/** The newest first. */
function artifactsIn(directory: string): Artifact[] {
  return (existsSync(directory) ? readdirSync(directory) : [])
    .filter((file) => /^\w+\.json$/.test(file))
    .map((file): Artifact => JSON.parse(readFileSync(join(directory, file), "utf8")))
    .toSorted((a, b) => b.createdAt - a.createdAt);
}

function placeOf(scope: Scope, id = ""): string {
  const place = join(directoryOf(scope), id);
  if (/^\w+$/.test(id) && existsSync(`${place}.json`)) return place;
  throw new HttpError(404, `There is no artifact "${id}".`, { code: "not_found" });
}

export const list = (scope: Scope): Response => Response.json(artifactsIn(directoryOf(scope)));

/** Never as its own type, so that no browser would run it. */
export async function download(scope: Scope, id?: string): Promise<Response> {
  const place = placeOf(scope, id);
  const { name }: Artifact = JSON.parse(await readFile(`${place}.json`, "utf8"));
  const headers = { "content-type": "application/octet-stream", "content-disposition": "attachment" };
  return new Response(await readFile(join(place, name)), { headers });
}

export async function remove(scope: Scope, id?: string): Promise<Response> {
  const place = placeOf(scope, id);
  for (const path of [place, `${place}.json`]) await rm(path, { recursive: true, force: true });
  return Response.json({});
}
