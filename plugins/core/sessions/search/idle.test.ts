import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { chatFixture } from "../../../../fixtures/chat.ts";
import { reply } from "../../../../fixtures/model/script.ts";

test("an idle chat indexes what is new, then sleeps until there is more", async () => {
  const started = vi.spyOn(globalThis, "setInterval");
  const stopped = vi.spyOn(globalThis, "clearInterval");
  onTestFinished(() => void vi.restoreAllMocks());
  const running = () =>
    started.mock.calls.filter(
      ([, ms], at) => ms === 10_000 && !stopped.mock.calls.some(([timer]) => timer === started.mock.results[at].value),
    );
  const { type, project } = await chatFixture({ model: [reply("ok"), reply("ok")] });

  for (const word of ["walrus", "narwhal"]) {
    await type(word);
    expect(running()).toHaveLength(1);
    running()[0][0]();

    await expect.poll(running, { timeout: 20_000 }).toEqual([]);
    const index = new Sqlite(project.path("../home/sessions/sessions-search-1.db"));
    expect(index.prepare("SELECT rowid FROM words WHERE words MATCH ?").all(word)).toHaveLength(1);
    index.close();
  }
});
