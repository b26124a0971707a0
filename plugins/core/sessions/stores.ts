import { statSync } from "node:fs";
import { join } from "node:path";
import { defineSetting, Host, messageOf, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { Storage } from "tenon/plugin-api/storage";
import { DATABASE, isDamage, prune, type Store } from "./directory.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Sql } from "./sql.ts";

const REMEDY = "Nothing was changed. `tenon sessions repair` sets the file aside and saves what can be read.";

const SessionDir = defineSetting<string | undefined>("sessionDir");

export function sessionDirectory(scope: Scope): string {
  const given = scope.use(Settings).layersOf(SessionDir).at(-1);
  return given ? resolveTyped(given.value, given.base) : join(scope.use(Host).home, "sessions");
}

export function explainDamage(error: unknown): never {
  if (!isDamage(error) || (error instanceof TenonError && error.remedy === REMEDY)) throw error;
  throw new TenonError(`The stored sessions are damaged. ${messageOf(error)}`, {
    code: "damaged_database",
    remedy: REMEDY,
    cause: error,
  });
}

/** Opens the store on first use, and again once the file has been archived or repaired. */
export function lazyStore(ctx: Scope): () => Promise<Store> {
  const [directory, storage] = [sessionDirectory(ctx), ctx.use(Storage)];
  const file = join(directory, DATABASE);
  const inode = (): number | undefined => statSync(file, { throwIfNoEntry: false })?.ino;
  let opening: Promise<Store> | undefined;
  let openedInode: number | undefined;

  async function open(): Promise<Store> {
    openedInode = undefined;
    const store = { directory, storage, sql: new Sql(await storage.open(file, MIGRATIONS)) };
    openedInode = inode();
    ctx.onDispose(() => void store.sql.db.close());
    ctx.onDispose(() => prune(store));
    return store;
  }

  return () => {
    if (openedInode !== undefined && openedInode !== inode()) opening = undefined;
    return (opening ??= open().catch((error: unknown) => {
      // The cause may be mended before the next use.
      opening = undefined;
      return explainDamage(error);
    }));
  };
}
