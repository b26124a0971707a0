import fs, { readFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Storage } from "tenon/plugin-api/storage";
import { expect, onTestFinished, test, vi } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";
const SECOND = "ALTER TABLE notes ADD COLUMN size DEFAULT 1";

async function setUp() {
  const { scope, project } = await bootFixture();
  const storage = await scope.load(Storage);
  const file = project.path("../home/notes.db");
  async function notes(...migrations) {
    const db = await storage.open(file, migrations);
    const rows = db.prepare("SELECT * FROM notes").all();
    db.close();
    return rows;
  }
  return { project, storage, file, notes };
}

test("each migration runs once, and one that fails changes nothing", async () => {
  const { notes } = await setUp();
  await notes(FIRST);

  await expect(notes(FIRST, SECOND, "NOT SQL")).rejects.toMatchObject({ code: "storage_failed" });

  expect(await notes(FIRST)).toEqual([{ text: "kept" }]);
  expect(await notes(FIRST, SECOND)).toEqual([{ text: "kept", size: 1 }]);
});

test("a newer file and a damaged one are refused, byte for byte untouched", async () => {
  const { project, file, notes } = await setUp();
  await notes(FIRST, SECOND);
  const bytes = readFileSync(file);
  await expect(notes(FIRST)).rejects.toMatchObject({ code: "newer_database" });
  expect(readFileSync(file).equals(bytes)).toBe(true);

  project.write({ [file]: "This is not a database." });
  await expect(notes(FIRST)).rejects.toMatchObject({ remedy: expect.stringContaining("damaged") });
  expect(project.read(file)).toBe("This is not a database.");
});

test.each([
  ["NFS", 0x6969, "delete"],
  ["ext4", 0xef53, "wal"],
])("on %s, the journal suits the file system", async (_, type, mode) => {
  const { storage, file } = await setUp();
  const spy = vi.spyOn(fs, "statfsSync").mockReturnValue({ type });
  syncBuiltinESMExports();
  onTestFinished(() => (spy.mockRestore(), syncBuiltinESMExports()));

  const db = await storage.open(file, [FIRST]);

  expect(db.pragma("journal_mode", { simple: true })).toBe(mode);
  db.close();
});

test("a lock has one holder, and releasing it twice does not free the next holder's", async () => {
  const { storage, file } = await setUp();
  const release = storage.tryLock(file);
  expect(storage.tryLock(file)).toBeUndefined();
  release();
  const next = storage.tryLock(file);

  release();

  expect(storage.tryLock(file)).toBeUndefined();
  next();
});
