import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { Host, Schemas, UsageError, type Scope } from "tenon/plugin-api";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { requireText } from "tenon/plugin-api/kit/text";
import { SessionLibrary, type SessionFiles, type StoredSession } from "tenon/plugin-api/session-library";
import { fromJsonl, toJsonl } from "./jsonl.ts";
import schema from "./record.schema.json" with { type: "json" };
import { asImported } from "./untrusted.ts";

const MAX_MEGABYTES = 400;

export function sessionFiles(scope: Scope): SessionFiles {
  const library = scope.use(SessionLibrary);

  async function read(file: string): Promise<StoredSession> {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new UsageError(`There is no file ${file}.`, { code: "no_session_file" });
    if (stats.size > MAX_MEGABYTES * 2 ** 20)
      throw new UsageError(`${file} is larger than the limit of ${MAX_MEGABYTES} MB.`, { code: "bad_session_file" });
    const validate = await scope.use(Schemas).validator(schema);
    const warn = (message: string): void => scope.use(Host).warn(message);
    return fromJsonl(requireText(readFileSync(file), file), { file, validate, warn });
  }

  return {
    read,

    async import(file, { root, cwd }) {
      const session = await read(file);
      const project = library.projectOf(root);
      const stored = await library.list({ project, threads: true });
      const ids = session.entries.map(({ id }) => id);
      // A file that has grown since it was imported is stored beside its earlier self.
      const later = createHash("sha256")
        .update([session.info.id, ...ids].join())
        .digest("hex")
        .slice(0, 16);
      const [original, copy] = [session.info.id, later].map((wanted) => stored.find(({ id }) => id === wanted));
      if (copy) return copy;
      const known = new Set(original && (await library.read(original)).entries.map(({ id }) => id));
      if (original && ids.every((id) => known.has(id))) return original;
      const identity = original && { id: later, parentId: original.id };
      const info = { ...session.info, ...identity, project, cwd, updatedAt: Date.now() };
      return library.add({ ...session, info, entries: session.entries.map(asImported) });
    },

    async export(session, file) {
      const isJsonl = /\.jsonl$/i.test(file);
      const text = isJsonl ? toJsonl(session) : (await import("./html/page.bundle.ts")).renderPage(session);
      mkdirSync(dirname(file), { recursive: true });
      replaceFile(existsSync(file) ? realpathSync(file) : file, text, 0o600);
    },
  };
}
