import fc from "fast-check";
import { Session } from "tenon/plugin-api/agent";
import { BeforeCompaction, Compactor } from "tenon/plugin-api/compaction";
import { Slash } from "tenon/plugin-api/slash";
import { Threads } from "tenon/plugin-api/threads";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { WIRES } from "../../../fixtures/model/server.ts";
import { isSummaryRequest, windowed } from "../../../fixtures/model/window.ts";
import { Project } from "../../../fixtures/project.ts";
import { chooseCut, sizeOf } from "./cut.ts";
import { fitDigest } from "./digest.ts";

const lines = (name, count) => Array.from({ length: count }, (_, n) => `${name} line ${n}, with padding\n`).join("");
const readStep = (n) => callTool("read", { path: "big.txt", offset: n + 1, limit: 100 });
const compactions = (session) => session.log.tree().filter(({ type }) => type === "compaction");
const files = { "big.txt": lines("big", 2000) };

async function boot(window, play, options = {}) {
  const model = Array(options.steps ?? 400).fill(windowed(options.realWindow ?? window, play, options.summarise));
  const args = ["--context-window", String(window), "--yolo", ...(options.args ?? [])];
  return bootFixture({ model, args, files: { ...files, ...options.files } });
}

async function slash(session, line) {
  const { scope } = session;
  return (await (await scope.load(Slash)).run(line, { scope, signal: new AbortController().signal })).view;
}

test("one prompt of many rounds keeps the request, the rules, the notes and the changed files", async () => {
  const request = "Port the parser.\n  NEVER touch `legacy/` — $& 漢字";
  const first = [callTool("write", { path: "sub/out.txt", content: "x" })];
  const app = await boot(12_000, (n) => first[n] ?? (n < 100 ? readStep(n) : reply("Finished.")), {
    files: { "sub/AGENTS.md": "Tabs only in here.", "AGENTS.md": "Top rule." },
  });

  const turn = await app.prompt(request);

  expect(turn.text).toBe("Finished.");
  const reasons = turn.events.filter(({ type }) => type === "compaction_start").map(({ reason }) => reason);
  expect(reasons.length).toBeGreaterThan(3);
  expect(new Set(reasons)).toEqual(new Set(["threshold"]));
  const last = app.model.requests.at(-1);
  for (const kept of [request, "Tabs only in here.", "Top rule.", "sub/out.txt", "Next step: go on"])
    expect(last.raw).toContain(JSON.stringify(kept).slice(1, -1));
  expect(last.raw.split("Tabs only in here.")).toHaveLength(2);
  expect(app.model.requests.filter(isSummaryRequest).at(-1).raw).toContain("<notes-so-far>");
});

test("a thread is compacted in its own log, and keeps its task", async () => {
  const app = await boot(12_000, (n) => (n < 20 ? readStep(n) : reply("Finished.")));
  const [parent, threads] = [await app.session(), await app.scope.load(Threads)];
  const thread = await threads.open(parent.scope, { role: "general", label: "Reader" });

  expect(await threads.ask(thread, "The thread's task.", new AbortController().signal)).toBe("Finished.");

  expect(compactions(thread).at(-1).summary).toContain("The thread's task.");
  expect(compactions(parent)).toEqual([]);
});

test("a run of 1,000 turns finishes in a 32k window, and resumes", async () => {
  const project = new Project(files);
  const script = Array(1200).fill(windowed(32_000, (n) => (n < 1000 ? readStep(n) : reply("Finished."))));
  const args = ["--context-window", "32000", "--max-turns", "2000"];

  const { code, stdout, stderr } = await runScripted(project, script, [...args, "-p", "Read it all, politely."]);

  expect({ code, stdout }).toEqual({ code: 0, stdout: "Finished.\n" });
  expect(stderr.split("Compacting").length).toBeGreaterThan(30);
  const { model } = await runScripted(project, [reply("ok")], [...args, "-c", "-p", "More."]);
  expect(model.requests[0].raw).toContain("Read it all, politely.");
  expect(model.requests[0].raw.length).toBeLessThan(32_000 * 4);
}, 240_000);

test("results that alone exceed the budget are trimmed, and the log keeps them whole", async () => {
  const app = await boot(12_000, (n) => (n === 0 ? callTool("read", { path: "big.txt" }) : reply("Seen.")));

  expect((await app.prompt()).text).toBe("Seen.");

  expect(app.model.requests.at(-1).raw).toMatch(/big line 0,.*dropped to save room/);
  expect(JSON.stringify((await app.session()).log.tree())).toContain("big line 900,");
});

test("a window that is smaller than stated is found by overflow, for the summary too", async () => {
  const long = (n) => ({ ...readStep(n), text: lines(`thought ${n}`, 30) });
  const app = await boot(128_000, (n) => (n < 30 ? long(n) : reply("Finished.")), {
    realWindow: 9000,
    summarise: (request) =>
      request.raw.length > 9000
        ? WIRES.find((wire) => wire.handles(request.url)).failures.overflow(request)
        : undefined,
  });

  const turn = await app.prompt("Keep this.");

  expect(turn.text).toBe("Finished.");
  expect(turn.events).toContainEqual(expect.objectContaining({ reason: "overflow", willRetry: true }));
  expect(app.model.requests.at(-1).raw).toContain("Keep this.");
});

test.each([
  ["empty", reply(" "), 3],
  ["cut short", { text: "Goal: hal", stop: "length" }, 3],
  ["refused", { text: "No.", stop: "filtered" }, 1],
])("a summary that is %s changes nothing", async (_, answer, attempts) => {
  const app = await boot(50_000, (n) => (n < 5 ? readStep(n) : reply("ok")), { summarise: () => answer });
  await app.prompt();
  const session = await app.session();
  const before = session.log.tree();

  await expect(slash(session, "/compact")).rejects.toThrow(/summary|filter/i);

  expect(session.log.tree()).toEqual(before);
  expect(app.model.requests.filter(isSummaryRequest)).toHaveLength(attempts);
});

test("an aborted summary changes nothing, and the run ends as aborted", async () => {
  const app = await boot(8000, readStep, {
    summarise: async () => {
      await (await app.session()).abort();
      return reply("Too late.");
    },
  });

  expect((await app.prompt()).status).toBe("aborted");
  expect(compactions(await app.session())).toEqual([]);
});

test("a failing summariser is tried once at the threshold and once on overflow", async () => {
  const app = await boot(8000, readStep, { summarise: () => reply("") });

  const turn = await app.prompt();

  expect(turn.error.code).toBe("provider_overflow");
  expect(app.model.requests.filter(isSummaryRequest)).toHaveLength(6);
});

test("a model that repeats itself through compactions is stopped", async () => {
  const app = await boot(12_000, () => callTool("read", { path: "big.txt" }), {
    args: ["--disable", "builtin:loop-guard"],
  });

  expect((await app.prompt()).error.message).toMatch(/nothing new through 3 compactions/);
});

test("a prompt that cannot fit is never cut: the run stops with the reason", async () => {
  const app = await boot(8000, (n) => (n < 2 ? readStep(n) : reply("ok")));
  expect((await app.prompt(lines("first", 10))).text).toBe("ok");

  const turn = await app.prompt(lines("pasted", 3000));

  expect(turn.error.code).toBe("provider_overflow");
  expect(app.model.requests.length).toBeLessThan(10);
  expect((await app.prompt("Then just say ok.")).text).toBe("ok");
});

/** A reply that the server ended at its window's edge, after 300 tokens. */
const crowdedOut = (request) => {
  const events = request.events({ text: "The answer is", stop: "length" }).join("");
  const counted = events.replace(/"prompt_tokens":\d+/, '"prompt_tokens":19700');
  request.begin().end(counted.replace(/"completion_tokens":\d+/, '"completion_tokens":300'));
};

test.each([
  ["once is asked for again", [crowdedOut, reply("Notes."), reply("Whole.")], [], undefined],
  ["twice ends the run", [crowdedOut, reply("Notes."), crowdedOut], [], "answer_cut_off"],
  ["at --max-tokens ends the run", [crowdedOut], ["--max-tokens", "300"], "answer_cut_off"],
])("a reply that is cut off in a full window %s", async (_, ending, args, code) => {
  const model = [readStep(0), readStep(1), ...ending];
  const app = await bootFixture({ files, model, args: ["--context-window", "20000", ...args] });

  const turn = await app.prompt("Keep this.");

  expect(turn.error?.code).toBe(code);
  expect(app.model.requests).toHaveLength(model.length);
  expect(app.model.requests.at(-1).raw).toContain("Keep this.");
});

test("a fork onto a model with a far smaller window reads the history in parts, and keeps the user's words", async () => {
  const project = new Project(files);
  const long = Array.from({ length: 30 }, (_, n) => ({ ...readStep(n), text: lines(`thought ${n}`, 100) }));
  await runScripted(project, [...long, reply("ok")], ["--session-id", "wide", "-p", "Keep this."]);
  const script = Array(30).fill(windowed(8000, () => reply("Went on.")));

  const { stdout, model } = await runScripted(project, script, [
    "--fork",
    "wide",
    "--context-window",
    "8000",
    "-p",
    "More.",
  ]);

  expect(stdout).toBe("Went on.\n");
  expect(model.requests.filter(isSummaryRequest).length).toBeGreaterThan(3);
  expect(model.requests.at(-1).raw).toMatch(/Keep this\..*More\./);
});

test("the user's words outlive a plugin's summary, and details of any shape", async () => {
  const app = await boot(50_000, (n) => (n % 6 < 5 ? readStep(n) : reply("ok")));
  const session = await app.session();
  await app.prompt("Keep this.");
  const undo = session.scope.on(BeforeCompaction, (pending) => ({ ...pending, summary: "A plugin's." }));
  await slash(session, "/compact");
  undo();
  const foreign = { toolCallId: "x", toolName: "x", content: [], details: { file: "a.txt", written: 5 } };
  session.append({ type: "message", message: { role: "toolResult", ...foreign } });
  session.append({
    type: "message",
    message: { role: "user", content: [{ type: "image", mimeType: "image/png", data: "" }] },
  });
  await app.prompt("More.");

  await slash(session, "/compact");

  expect(compactions(session).at(-1).summary).toMatch(/Keep this\..*An image.*More\./s);
});

test("throttling that speaks of tokens is waited out, not compacted", async () => {
  const throttled = failWith(429, { error: { message: "Too many tokens, please wait before trying again." } });
  const app = await bootFixture({ files, model: [readStep(0), throttled, reply("ok")] });

  expect((await app.prompt()).text).toBe("ok");
  expect(compactions(await app.session())).toEqual([]);
});

test.each(WIRES)("$api accepts a kept tail that has signed thinking", async (wire) => {
  const thinking = (n) => ({ ...readStep(n), thinking: `Step ${n}.` });
  const model = [0, 1, 2, 3].map(thinking).concat(wire.failures.overflow, reply("Notes."), thinking(4), reply("ok"));
  const app = await bootFixture({ files, model, modelArgs: (url) => wire.modelArgs(new URL(url).origin) });

  expect((await app.prompt()).text).toBe("ok");
  expect(compactions(await app.session())).toHaveLength(1);
  expect(app.warnings).toEqual([]);
});

test("a rollback moves the head, and later work stays on its branch", async () => {
  const app = await boot(50_000, (n) => (n < 5 ? readStep(n) : reply("ok")));
  await app.prompt("First.");
  const session = await app.session();
  const before = structuredClone(session.conversation.messages);
  expect(await slash(session, "/compact the parser")).toMatch(/Compacted from \d+/);
  expect(app.model.requests.at(-1).raw).toContain("dwell on this: the parser");
  await app.prompt("Later work.");

  await expect(slash(session, "/compact-rollback nope")).rejects.toThrow(/No single compaction/);
  expect(await slash(session, `/compact-rollback ${compactions(session)[0].id}`)).toContain("own branch");

  expect(session.conversation.messages).toEqual(before);
  expect(JSON.stringify(session.log.tree())).toContain("Later work.");
});

test("leaving a branch records its summary at the new head", async () => {
  const app = await boot(50_000, () => reply("ok"));
  await app.prompt("Common.");
  const session = await app.session();
  const fork = session.log.entries.at(-1).id;
  await app.prompt("Try regexes.");

  await (await app.scope.load(Compactor)).leaveBranch(session, fork);

  expect(app.model.requests.at(-1).raw).not.toContain("Common.");
  expect(session.log.entries.at(-1)).toMatchObject({ type: "branch_summary", parentId: fork });
  expect(JSON.stringify(session.conversation.messages.at(-1))).toContain("Try regexes.");
});

test("a plugin can write the summary, and a job's record outlives it", async () => {
  const app = await boot(50_000, (n) => (n < 5 ? readStep(n) : reply("ok")));
  const session = await app.session();
  session.watch({ label: "build", done: new Promise(() => {}) });
  await app.prompt();
  session.scope.on(BeforeCompaction, (pending, scope) => ({ ...pending, summary: scope.use(Session).log.id }));

  await slash(session, "/compact");

  expect(compactions(session)[0].summary).toBe(session.log.id);
  expect(session.log.entries).toContainEqual(expect.objectContaining({ customType: "job_started" }));
});

test("a cut never parts a call from its results, and keeps within the budget or trims", () => {
  const message = (role, size) => ({ message: { role, content: [{ type: "text", text: "x".repeat(size) }] } });
  const turn = fc
    .tuple(fc.boolean(), fc.nat(400), fc.array(fc.nat(9000), { maxLength: 3 }))
    .map(([prompted, size, results]) => [
      ...(prompted ? [message("user", size)] : []),
      message("assistant", size),
      ...results.map((length) => message("toolResult", length)),
    ]);
  const property = fc.property(fc.array(turn, { maxLength: 20 }), fc.nat(8000), (turns, keep) => {
    const shown = turns.flat();
    const { at, trimTo } = chooseCut(shown, { keep, room: keep + 200 });
    expect(shown[at]?.message.role).not.toBe("toolResult");
    expect(trimTo !== undefined || sizeOf(shown.slice(at)) <= keep).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test("short instructions stay whole beside long pastes", () => {
  const requests = ["Rule one.", "p".repeat(90_000), "Rule two.", "q".repeat(50_000), "Do it now."];

  const fitted = fitDigest({ requests, readFiles: [], modifiedFiles: [] }, 8000).requests;

  expect(fitted.filter((text) => text.length < 100)).toEqual(["Rule one.", "Rule two.", "Do it now."]);
  expect(fitted.join("").length).toBeLessThanOrEqual(6000);
});
