import { readFileSync } from "node:fs";
import sharp from "sharp";
import { textOf } from "tenon/plugin-api/kit/text";
import { ToolNamespaces, ToolResult, Tools } from "tenon/plugin-api/tools";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

async function start(args = [], files = {}) {
  const app = await bootFixture({ args: ["--tools", "+codemode,+tool_search", ...args], files });
  const session = await app.session();
  const script = (code) => app.call("codemode", { code });
  /** The result without its first line. */
  const run = async (code) => (await script(code)).text.replace(/^.*\n?/, "");
  const add = (name, tool) =>
    session.scope.contribute(Tools, name, {
      description: "A tool.",
      input: { type: "object" },
      effects: () => [],
      exposure: "codemode",
      ...tool,
    });
  const declared = () =>
    Object.fromEntries(app.model.requests.at(-1).body.tools.map(({ function: tool }) => [tool.name, tool.description]));
  return { ...app, session, script, run, add, declared };
}

test("output comes in order, and a failure keeps it and names the line", async () => {
  const { script, run } = await start();
  expect(await script(`console.log("a", {b: 1}); text("x\\u2028y"); return new Map([["k", [1]]])`)).toMatchObject({
    isError: false,
    text: expect.stringMatching(
      /^Script completed in [\d.]+ s\n==> text 1\/2 <==\nx\u2028y\n==> text 2\/2 <==\n{"k":\[1]}\n<console_output>\na {"b":1}\n<\/console_output>$/,
    ),
  });
  expect(await script(`text("so far");\nawait tools.read({path: "none"})`)).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^Script failed.*\nso far\nScript error: Error: none does not exist.*\(line 2\)$/),
  });
  expect(await run(`text(1); try { exit() } catch {} text(2); for (;;);`)).toBe("1");
  expect(await run("```js\nconst text = 3; return text\n```")).toBe("3");
  expect(await run("1;\nlet let")).toMatch(/^Script error: SyntaxError.*\(line 2\)$/);
  expect(await run(`await tools.raed({})`)).toContain("Did you mean read?");
  for (const name of ["codemode", "tool_search"])
    expect(await run(`await tools.${name}({})`)).toContain("Only the model");
});

test("options are checked, and long output is kept whole in a file", async () => {
  const { script } = await start();
  const { text } = await script(`// @options: {"max_output_tokens": 10}\r\nreturn "a".repeat(50) + "b".repeat(50)`);
  const [, file] = /\na{20}\n\[Output cut here. Read or search (\S+) for the rest.]\nb{20}$/.exec(text);
  expect(readFileSync(file, "utf8")).toHaveLength(100);
  for (const code of [
    "1\n// @options: {}",
    "// @options: {a:1}",
    '// @options: {"a":1}',
    '// @options: {"timeout_ms":-1}',
  ])
    expect(await script(code)).toMatchObject({ isError: true, text: expect.stringContaining("@options") });
});

test("bash and read give their values, uncut", async () => {
  const png = await sharp({ create: { width: 2, height: 2, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  const { run, script } = await start(["--yolo"], {
    "big.json": JSON.stringify(Array(30_000).fill(1), null, 1),
    empty: "",
    "a.png": png,
  });
  expect(JSON.parse(await run(`return tools.bash({command: "echo hi; exit 3"})`))).toEqual({
    output: "hi\n",
    truncated: false,
    exit_code: 3,
    wall_time_seconds: expect.any(Number),
  });
  const cut = JSON.parse(
    await run(`const r = await tools.bash({command: "seq 400000"}); return {...r, output: r.output.slice(-7)}`),
  );
  expect(cut).toMatchObject({ truncated: true, output: "400000\n" });
  expect(readFileSync(cut.full_output_path, "utf8")).toContain("\n200000\n");
  expect(
    await run(
      `return [JSON.parse(await tools.read({path: "big.json"})).length, await tools.read({path: "empty"}), await tools.read({path: "big.json", offset: 2, limit: 1})]`,
    ),
  ).toBe('[30000,""," 1,\\n"]');

  const shown = await script(
    `image(await tools.read({path: "a.png"})); image("data:image/png;base64,AAAA"); image("https://example.invalid/a.png")`,
  );
  expect(shown.content.map(({ type }) => type)).toEqual(["text", "image"]);
  expect(shown.text).toMatch(/Image 1, saved as .*\n.*left out.*\n.*no remote URL/);
});

test("commands run together, while edits of one file lose nothing", async () => {
  const { run, project } = await start(["--yolo"], { "a.txt": "a b c d" });
  const meet = (own, other) => `tools.bash({command: "touch ${own}; until [ -e ${other} ]; do sleep 0.01; done"})`;
  expect(await run(`return (await Promise.all([${meet("x", "y")}, ${meet("y", "x")}])).map((r) => r.exit_code)`)).toBe(
    "[0,0]",
  );
  expect(
    await run(
      `await Promise.all([..."abcd"].map((c) => tools.edit({path: "a.txt", edits: [{oldText: c, newText: c.toUpperCase()}]})))`,
    ),
  ).toBe("");
  expect(readFileSync(project.path("a.txt"), "utf8")).toBe("A B C D");
});

test("a rejection that is awaited late is caught, and calls left running are cancelled", async () => {
  const { run, add } = await start();
  let stopped = 0;
  const hang = (_, { signal }) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve({ text: `${++stopped}` })));
  add("hang", { run: hang });
  add("quick", { run: () => ({ text: "ok" }) });
  expect(
    await run(`const bad = tools.read({}); await tools.quick(); await tools.quick(); return bad.catch(() => "caught")`),
  ).toBe("caught");
  expect(await run(`tools.hang(); await tools.quick()`)).toContain("ended first: 1.");
  expect(stopped).toBe(1);
  expect(await run(`// @options: {"timeout_ms": 300}\nawait tools.hang()`)).toContain("timed out after 300 ms");
});

test("an interrupt ends a spinning script, and keeps its output", async () => {
  const { script, add, session } = await start();
  add("stop", { run: () => (void session.abort(), { text: "" }) });
  await script(`text("early"); tools.stop(); for (;;);`);
  const result = session.conversation.messages.findLast(({ role }) => role === "toolResult");
  expect(textOf(result.content)).toMatch(/early\n[^]*interrupted/);
});

test("the store is kept on success only, and follows the branch", async () => {
  const { run, session } = await start();
  await run(`store("a", {n: 1}); store("b", 2); store("__proto__", 3)`);
  const first = session.log.entries.at(-1).id;
  await run(`store("a", 9); throw new Error("no")`);
  await run(`store("b", undefined)`);
  expect(await run(`return [load("a"), load("b"), load("__proto__")]`)).toBe('[{"n":1},null,3]');
  expect(await run(`store("c", "x".repeat(262144))`)).toContain("RangeError");
  expect(await run(`for (const k of "12345") store(k, "x".repeat(250000))`)).toContain("RangeError");
  session.moveTo(first);
  expect(await run(`return load("b")`)).toBe("2");
});

test("a script waits only for the sources that it needs, and the description stays as it was", async () => {
  const { run, add, session, declared } = await start();
  let asked = 0;
  const input = {
    type: "object",
    properties: { id: { type: "integer", description: "Which." }, as: { enum: ["a", "b"] } },
    required: ["id"],
  };
  const tool = {
    description: "Fetch a ticket.",
    input,
    namespace: "mcp__a-b",
    run: () => ({ text: "no", isError: true, value: { isError: true } }),
  };
  session.scope.contribute(ToolNamespaces, "mcp__a-b", {
    instructions: "Be kind.",
    async ready() {
      if (asked++ === 0) add("mcp__a_b__get-it", tool);
    },
  });
  session.scope.contribute(ToolNamespaces, "mcp__down", { ready: async () => "It did not start." });
  await run(`await tools.read({path: "."})`);
  const before = declared();
  expect(asked).toBe(0);

  expect(await run(`return tools.mcp__a_b__get_it({id: 1})`)).toBe('{"isError":true}');
  expect(await run(`return tools.mcp__down__x()`)).toContain("It did not start.");
  const found = [{ name: "mcp__a_b__get_it", description: "Fetch a ticket." }];
  expect(
    JSON.parse(
      await run(
        `return [await searchTools("tickets"), await searchTools("read", {namespace: "a_b"}), await describeNamespace("a-b"), ALL_TOOLS.slice(-1), "read" in tools]`,
      ),
    ),
  ).toEqual([found, [], { name: "mcp__a-b", instructions: "Be kind.", tools: found }, found, true]);
  expect(await run(`return describeTool("mcp__a_b__get_it")`)).toBe(
    '/** Fetch a ticket. */ tools.mcp__a_b__get_it(args: { /** Which. */ id: number; as?: "a" | "b" }): Promise<string>',
  );
  expect(declared()).toEqual(before);
});

test("in the mode only, other tools are reached by script, or by loading them", async () => {
  const { run, call, declared } = await start(["--set", "codemode.mode=only"], { "a.txt": "alpha" });
  expect(await run(`return tools.read({path: "a.txt"})`)).toBe("alpha");
  expect(Object.keys(declared())).toEqual(["codemode", "tool_search"]);
  expect(declared().codemode).toContain("tools.read(args: { path: string;");
  await call("tool_search", { query: "read", limit: 1 });
  expect((await call("read", { path: "a.txt" })).text).toBe("alpha");
});

test.each([
  ["a deny rule", ["--set", 'permissions.deny=["read(.env)"]'], `tools.read({path: ".env"})`, "Refused"],
  [
    "a deny rule, for a command",
    ["--yes", "--set", 'permissions.deny=["read(.env)"]'],
    `tools.bash({command: "cat .env"})`,
    "Refused",
  ],
  ["plan mode", ["--set", "permissions.mode=plan"], `tools.write({path: "new", content: ""})`, "Refused"],
  ["a role's list", ["--role", "narrow"], `tools.write({path: "new", content: ""})`, 'no tool "write"'],
  ["--exclude-tools", ["--exclude-tools", "write"], `tools.write({path: "new", content: ""})`, 'no tool "write"'],
])("%s holds in a script", async (_, args, call, refusal) => {
  const files = {
    ".env": "A=hidden-words",
    "a.txt": "alpha",
    "../home/roles/narrow.md": "---\ndescription: Narrow\ntools: read, codemode\n---\nRead.",
  };
  const { run, project, model } = await start(args, files);
  expect(await run(`text(await tools.read({path: "a.txt"})); return ${call}`)).toMatch(
    new RegExp(`^alpha\nScript error: .*${refusal}`),
  );
  expect(project.exists("new")).toBe(false);
  expect(model.requests.at(-1).raw).not.toContain("hidden-words");
});

test("what a hook hides from a result does not reach a script, even far into a file", async () => {
  const { run, session } = await start([], { "a.txt": `${"line\n".repeat(20_000)}hidden` });
  session.scope.on(ToolResult, ({ call, output }) => ({
    call,
    output: { ...output, text: output.text.replace("hidden", "gone") },
  }));
  expect(await run(`return (await tools.read({path: "a.txt"})).slice(-4)`)).toBe("gone");
});
