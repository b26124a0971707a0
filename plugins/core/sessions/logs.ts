import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { messageOf, TenonError } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { liveEntries, pathTo } from "tenon/plugin-api/kit/live-entries";
import type { Entry, EntryBody, SessionLog } from "tenon/plugin-api/sessions";
import type { Storage } from "tenon/plugin-api/storage";
import { LOCKS, OUTPUT, removeIfEmpty } from "./directory.ts";
import type { NewSession, SessionRow, SessionStore } from "./store.ts";

/** Ids start with the time, so that new ones land at the end of the index. */
function entryAfter(entries: readonly Entry[], body: EntryBody): Entry {
  const timestamp = Date.now();
  const id = timestamp.toString(16).padStart(12, "0") + randomHex(12);
  return { ...body, id, parentId: entries.at(-1)?.id ?? null, timestamp };
}

export function memoryLog(id: string): SessionLog {
  const tree: Entry[] = [];
  let entries: Entry[] = [];
  const outputDir = join(tmpdir(), `tenon-output-${randomHex(24)}`);
  return {
    id,
    createdAt: Date.now(),
    name: undefined,
    get entries() {
      return entries;
    },
    outputDir,
    append(body) {
      const entry = entryAfter(entries, body);
      tree.push(entry);
      entries.push(entry);
      if (body.type === "compaction") entries = liveEntries(entries);
      return entry;
    },
    tree: () => [...tree],
    moveTo: (entryId) => void (entries = liveEntries(pathTo(tree, entryId))),
    close: () => rmSync(outputDir, { recursive: true, force: true }),
  };
}

function inUse(id: string): TenonError {
  return new TenonError(`Session ${id} is being written by another tenon.`, {
    code: "session_in_use",
    remedy: "Wait for that one to finish, or start a new session.",
  });
}

export function storedLog(store: SessionStore, storage: Storage, found: SessionRow | NewSession): SessionLog {
  const directory = dirname(store.file);
  const release = storage.tryLock(join(directory, LOCKS, found.token));
  if (!release) throw inUse(found.id);
  // The last holder may have appended between the look-up and the lock.
  let session: SessionRow | NewSession = (found.key !== undefined && store.named(found.id, found.project)) || found;
  let entries = session.key !== undefined ? liveEntries(store.path(session.head)) : [];
  const outputDir = join(directory, OUTPUT, found.token);
  let closed = false;

  function write(entry: Entry, body: EntryBody): SessionRow | undefined {
    try {
      return store.append(session, entry, body);
    } catch (cause) {
      throw new TenonError(`Cannot save the session to ${store.file}: ${messageOf(cause)}`, {
        code: "storage_failed",
        remedy: "Check that the disk has room. All that came before is saved, and -c continues from there.",
        cause,
      });
    }
  }

  return {
    id: found.id,
    createdAt: found.created_at,
    name: undefined,
    get entries() {
      return entries;
    },
    outputDir,
    tree: () => (session.key === undefined ? [] : store.tree(session)),
    moveTo(entryId) {
      if (session.key === undefined) return;
      session = store.moveHead(session, entryId);
      entries = liveEntries(store.path(session.head));
    },
    append(body) {
      if (closed) throw new TenonError(`Session ${found.id} is closed.`, { code: "session_closed" });
      const entry = entryAfter(entries, body);
      const moved = write(entry, body);
      if (!moved) throw inUse(found.id);
      session = moved;
      entries.push(entry);
      if (body.type === "compaction") entries = liveEntries(entries);
      return entry;
    },
    close() {
      if (closed) return;
      closed = true;
      removeIfEmpty(outputDir);
      release();
    },
  };
}
