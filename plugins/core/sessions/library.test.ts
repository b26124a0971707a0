import { rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { carriedOver, liveEntries, pathTo } from "tenon/plugin-api/kit/live-entries";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { answered, said, storedSession, USAGE } from "../../../fixtures/entries.ts";

async function setUp() {
  const app = await bootFixture();
  const library = await app.scope.load(SessionLibrary);
  await library.list();
  const db = new Sqlite(app.project.path("../home/sessions/sessions.db"));
  onTestFinished(() => void db.close());
  return { ...app, library, db, root: app.project.cwd };
}

function compaction({ entries }, kept) {
  const firstKeptEntryId = entries[kept]?.id ?? null;
  const carried = carriedOver(entries.slice(0, kept));
  return { type: "compaction", summary: "so far", firstKeptEntryId, carried, tokensBefore: 1, usage: USAGE };
}

test("after any appends, moves and compactions, the live entries are those of the path, also on resume", async () => {
  const app = await setUp();
  const steps = fc.array(fc.tuple(fc.constantFrom("say", "say", "model", "compact", "move"), fc.nat(30)), {
    size: "medium",
  });
  await fc.assert(
    fc.asyncProperty(steps, fc.constantFrom("new", "memory"), async (plan, kind) => {
      const session = await app.open({ target: { kind } });
      const { log } = session;
      const tree = [log.append(said("first"))];
      let head = tree[0].id;
      for (const [step, n] of plan) {
        if (step === "say") tree.push(log.append(said(`${n}`)));
        if (step === "model") tree.push(log.append({ type: "thinking_level_change", thinkingLevel: "off" }));
        if (step === "compact") tree.push(log.append(compaction(log, n % (log.entries.length + 1))));
        head = step === "move" ? (tree[n % (tree.length + 1)]?.id ?? null) : tree.at(-1).id;
        log.moveTo(head);
        expect(log.entries).toEqual(liveEntries(pathTo(tree, head)));
      }
      expect(log.tree()).toEqual(tree);
      await session.close();
      if (kind === "memory") return;
      const again = await app.open({ target: { kind: "existing", id: log.id } });
      expect(again.log.entries).toEqual(liveEntries(pathTo(tree, head)));
      await again.close();
    }),
    { seed: 5, numRuns: 25 },
  );
});

test("a resume reads nothing that compaction dropped, and a move to nowhere changes nothing", async () => {
  const { open, db } = await setUp();
  const session = await open();
  const [dropped, kept] = [session.append(said("old")), session.append(said("new"))];
  session.append(compaction(session.log, 1));
  expect(() => session.moveTo("missing")).toThrow("no entry");
  await session.close();
  db.prepare("UPDATE entries SET body = 'unreadable' WHERE id = ?").run(dropped.id);

  expect((await open({ target: { kind: "latest" } })).log.entries).toMatchObject([kept, { type: "compaction" }]);
});

test("a thread is in its parent's project, is never the latest, and is deleted with its parent", async () => {
  const { open, library, root, project } = await setUp();
  project.git("init", "--quiet", "../worktree");
  const info = await library.add(storedSession(root, "parent", [said("lead")], {}, 1));
  const thread = await open({ cwd: "../worktree", target: { kind: "thread", parentId: "parent", role: "worker" } });
  thread.append(said("work"));

  expect(await library.list()).toEqual([info]);
  expect(await library.list({ project: root, threads: true })).toMatchObject([{ role: "worker" }, { id: "parent" }]);
  await expect(library.delete(info)).rejects.toMatchObject({ code: "session_in_use" });
  await thread.close();
  const again = await open({ cwd: "../worktree", target: { kind: "existing", id: thread.log.id } });
  expect(again.log.entries).toMatchObject([said("work")]);
  await again.close();
  await library.delete(info);
  expect(await library.list({ threads: true })).toEqual([]);
});

test("usage counts replies and summaries by day, and neither a fork's copies nor a second import", async () => {
  const { open, library, root } = await setUp();
  const model = { type: "model_change", provider: "p", modelId: "m" };
  const old = storedSession(root, "old", [model, said("a"), answered("b")], {}, new Date(2025, 0, 2, 23, 50).getTime());
  await library.add(old);
  expect((await library.add(old)).id).not.toBe("old");
  const fork = await open({ target: { kind: "fork", id: "old" } });
  fork.append(answered("c"));
  fork.append(compaction(fork.log, 0));
  fork.append({ type: "branch_summary", fromId: "x", summary: "s", usage: USAGE });

  const first = { day: "2025-01-02", project: root, provider: "p", model: "m", requests: 1, input: 100, cost: 1 };
  expect(await library.usage({ until: new Date(2025, 0, 3).getTime() })).toMatchObject([first]);
  const later = await library.usage({ since: new Date(2025, 0, 3).getTime(), project: root });
  expect(later.reduce((sum, { model, output }) => sum + (model === "m" ? output : 0), 0)).toBe(30);
  expect(await library.usage({ project: "/elsewhere" })).toEqual([]);
});

test("an image is stored once, and reclaimed a week after its last session is deleted", async () => {
  const { library, db, root, project } = await setUp();
  const image = (bytes) => ({ type: "image", mimeType: "image/png", data: Buffer.from(bytes).toString("base64") });
  const a = storedSession(root, "a", [said("see", image("shared"), image("own"))]);
  const b = storedSession(root, "b", [said("see", image("shared"))]);
  for (const session of [a, b]) await library.add(session);
  const images = () => db.prepare("SELECT CAST(data AS TEXT) FROM attachments").pluck().all();
  const tidy = async () => {
    await tenon(project, ["sessions", "list"]);
    rmSync(project.path("../home/sessions/sessions.pruned"));
  };
  expect((await library.read(a.info)).entries).toEqual(a.entries);

  await library.delete(a.info);
  await tidy();
  expect(images()).toEqual(["shared", "own"]);
  db.exec("UPDATE attachments SET released_at = released_at - 8 * 86400000");
  await tidy();

  expect(images()).toEqual(["shared"]);
  expect((await library.read(b.info)).entries).toEqual(b.entries);
});
