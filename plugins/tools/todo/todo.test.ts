import { carriedOver } from "tenon/plugin-api/kit/live-entries";
import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";

const list = (...statuses) => [
  callTool("todo", { items: statuses.map((status, index) => ({ text: `step ${index}`, status })) }),
  reply("ok"),
];

test("the list follows the branch, outlives compaction, and comes back with the session", async () => {
  const app = await chatFixture({ model: [...list("doing", "todo"), ...list("done", "done"), reply("ok")] });
  const { session } = app.chat;
  const inView = () => app.placed.get("above/todo");
  await app.type("plan");
  const [planned, open] = [session.log.entries.at(-1).id, "[>] step 0\n[ ] step 1"];
  expect(inView()).toBe(open);
  await app.type("finish");
  expect(inView()).toBeUndefined();
  session.moveTo(planned);
  expect(inView()).toBe(open);

  const carried = carriedOver(session.log.entries);
  session.append({ type: "compaction", summary: "Little.", firstKeptEntryId: null, carried, tokensBefore: 1 });
  await app.type("go on");
  expect(app.sent()).toContain("step 1");
  await app.type("/clear");
  expect(inView()).toBeUndefined();
  await app.chat.open({ target: { kind: "existing", id: session.log.id } });
  expect(inView()).toBe(open);
});
