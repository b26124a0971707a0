import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const taskOf = ({ body }) => body.messages.at(-1).content;

test("agents run in parallel, in series and in phases, each in a fresh thread", async () => {
  const code = `
    await agents.phase("look", [{name: "a", task: "one", tools: ["read"]}, {name: "b", task: "two", tools: ["read"]}]);
    const chain = await agents.phase("sum", () => agents.series([agents.result("look.b"), (last) => agents.run(last + "!", {name: "z"})]));
    return [agents.results("look"), chain, agents.result("sum.z")];`;
  // Neither of the first two is answered until both have asked.
  let release;
  const both = new Promise((resolve) => (release = resolve));
  const echo = (request) => reply(`<${taskOf(request)}>`);
  const steps = [(request) => both.then(() => echo(request)), (request) => (release(), echo(request)), echo, echo];
  const app = await bootFixture({
    args: ["--tools", "+codemode"],
    model: [callTool("codemode", { code }), ...steps, reply("Done.")],
  });
  const { toolResults } = await app.prompt();
  expect(JSON.parse(toolResults[0].text.split("\n")[1])).toEqual([
    { a: "<one>", b: "<two>" },
    ["<<two>>", "<<<two>>!>"],
    "<<<two>>!>",
  ]);
  expect(app.model.requests[1].body.tools.map((tool) => tool.function.name)).toEqual(["read"]);
  expect((await app.call("codemode", { code: `await agents.run("x", {role: "aside"})` })).text).toContain(
    "Set role to one of these",
  );
});

test("an agent's script starts no agents", async () => {
  const nested = callTool("codemode", { code: `return agents.run("deeper")` });
  const app = await bootFixture({
    args: ["--tools", "+codemode"],
    model: [nested, nested, (request) => reply(taskOf(request)), reply("Done.")],
  });
  expect((await app.prompt()).toolResults[0].text).toContain("cannot start agents");
});

const files = {
  "../home/workflows/Greet.JS":
    '\ufeff// @options: {"timeout_ms": 50000}\r\n// Says hello\r\nreturn "hello " + args;\r\n',
  ".tenon/workflows/peek.js": `return tools.read({path: ".env"})`,
  ".env": "A=1",
};

test("/workflows runs a saved script and tells the model, and skips an untrusted project's", async () => {
  const app = await chatFixture({ files, model: [reply("ok")] });
  expect(await app.type("/workflows")).toMatch(/Greet\s+user\s+Says hello$/);
  expect(await app.type("/workflows peek")).toContain('There is no workflow "peek"');
  await app.type('/workflows Greet "you" $&');
  expect(await app.type("/workflows on")).toBe("The codemode tool is on.");
  await app.type("What was that?");
  expect(app.sent()).toContain('hello \\"you\\" $&');
});

test("in a headless run the output is the answer, and rules hold for a trusted project's script", async () => {
  const run = (line) =>
    runScripted(new Project(files), [], ["-a", "--set", 'permissions.deny=["read(.env)"]', "-p", line]);
  expect(await run("/workflows Greet all")).toMatchObject({ code: 0, stdout: expect.stringContaining("hello all") });
  expect(await run("/workflows peek")).toMatchObject({ code: 1, stderr: expect.stringContaining("Refused") });
});
