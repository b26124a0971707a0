import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { launch, tenon, TENON } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";

const [AUTH, MODELS] = ["../home/auth.json", "../home/models.json"];
const KEY = "sk-4Zp8Wc1vB5Ty3Nd6k-9876";

const acme = (data = {}) => ({
  [MODELS]: {
    providers: { acme: { baseUrl: "http://127.0.0.1:1/v1", env: ["ACME_KEY"], models: [{ id: "m1" }], ...data } },
  },
});
const auth = (project, line: string, options?) => tenon(project, ["auth", ...line.split(" ")], options);
const PRINT = "print-api-key --provider acme";

test("auth.json comes before models.json, and that before the environment", async () => {
  const [project, options] = [new Project(acme()), { env: { ACME_KEY: " from-env\r\n", PART: "models" } }];
  expect((await auth(project, PRINT, options)).stdout).toBe("from-env\n");
  project.write(acme({ apiKey: "a$b-${PART}" }));
  expect((await auth(project, PRINT, options)).stdout).toBe("a$b-models\n");
  await auth(project, "set acme", { stdin: `\ufeff${KEY}\r\n` });
  expect((await auth(project, "print-api-key --model m1", options)).stdout).toBe(`${KEY}\n`);
  expect(statSync(project.path(AUTH)).mode & 0o777).toBe(0o600);
});

test("a command runs in tenon's home for each request, and headers are resolved", async () => {
  const model = await startModel([{ calls: [{ name: "read", args: { path: "a" } }] }, reply("ok")]);
  const apiKey = "!echo x >> count; echo key-$(grep -c x count)";
  const project = new Project(acme({ baseUrl: model.baseUrl, apiKey, headers: { "X-Gate": "Bearer $GATE" } }));

  await tenon(project, ["--model", "acme/m1", "-p", "go"], { env: { GATE: "open" } });

  expect(model.requests.map(({ headers }) => [headers.authorization, headers["x-gate"]])).toEqual([
    ["Bearer key-1", "Bearer open"],
    ["Bearer key-2", "Bearer open"],
  ]);
  expect(project.exists("../home/count")).toBe(true);
});

test.each([
  [`!echo ${KEY}; echo ${KEY} >&2; exit 3`, "exited with 3", 30000],
  [`!echo ${KEY}; sleep 60`, "took more than 200 ms", 200],
  [`!echo ${KEY}; echo more`, "line break", 30000],
  ["!true", "printed nothing", 30000],
  ["$UNSET", "UNSET is not set", 30000],
])("the key %s fails clearly, without its output", async (apiKey, problem, timeout) => {
  const line = `check --provider acme --debug --set keyCommandTimeoutMs=${timeout}`;
  const { code, stdout, stderr } = await auth(new Project(acme({ apiKey })), line);

  expect([code, stdout]).toEqual([1, "not_ready\n"]);
  expect(stderr).toContain(problem);
  expect(stderr).not.toContain(KEY);
});

test("a stored key is not sent to another origin", async () => {
  const [project, model] = [new Project(acme()), await startModel()];
  await auth(project, `set acme ${KEY}`);
  project.write(acme({ baseUrl: model.baseUrl }));

  const { code, stderr } = await tenon(project, ["--model", "acme/m1", "-p", "go"]);

  expect(code).not.toBe(0);
  expect(stderr).toMatch(/stored for http:\/\/127.0.0.1:1,[^]*tenon auth set acme/);
  expect(model.requests).toEqual([]);
});

test.each([
  ["check --provider acme", {}, 1, "not_ready\n"],
  ["check --model acme/m1", {}, 1, "not_ready\n"],
  ["check --provider acme --model m1", { ACME_KEY: KEY }, 0, "ready\n"],
  ["check --provider acme --credentials", { ACME_KEY: KEY }, 0, `${KEY}\n`],
  ["check --provider acne", {}, 2, "invalid\n"],
  ["check", {}, 2, "invalid\n"],
  [PRINT, {}, 1, ""],
  ["print-bearer-token --provider acme", { ACME_KEY: KEY }, 1, ""],
  ["print-bearer-token --provider acme --min-expiry 30", {}, 2, ""],
  ["set acme", {}, 2, ""],
  ["login acme", {}, 2, ""],
  ["clear", {}, 2, ""],
])("auth %s with %o exits with %i", async (line, env, code, stdout) => {
  expect(await auth(new Project(acme()), line, { env })).toMatchObject({ code, stdout });
});

test("keys that are set at once are all kept, listed masked, and removed", async () => {
  const project = new Project(acme());
  const json = async (line) => JSON.parse((await auth(project, `${line} --json`)).stdout);
  await Promise.all(["acme", "openai", "groq"].map((id) => auth(project, `set ${id} ${KEY}`)));

  expect((await json("list")).map(({ masked }) => masked)).toEqual(Array(3).fill("****9876"));
  expect(await json("status acme")).toEqual([{ provider: "acme", source: "auth.json" }]);
  expect(await json("check --provider acme")).toEqual({
    status: "ready",
    provider: "acme",
    authType: "api_key",
    source: "auth.json",
  });
  expect((await auth(project, "logout acme")).code).toBe(1);
  expect(await json("remove acme")).toEqual({ removed: ["acme"] });
  expect((await json("clear --force")).removed.toSorted()).toEqual(["groq", "openai"]);
  expect(await json("list")).toEqual([]);
});

test.each([`{ "acme": { "key": "${KEY}"`, `{ "acme": "${KEY}" }`])(
  "the damaged file %s is made private, and kept",
  async (text) => {
    const project = new Project({ ...acme(), [AUTH]: text });
    for (const line of ["set openai other", "clear --force", "check --provider acme"]) {
      const { code, stderr } = await auth(project, `${line} --debug`);
      expect([code, stderr]).toEqual([2, expect.stringContaining("left as it is")]);
      expect(stderr).not.toContain(KEY);
    }
    expect(project.read(AUTH)).toBe(text);
    expect(statSync(project.path(AUTH)).mode & 0o777).toBe(0o600);
  },
);

test("a key typed on a terminal is not shown", async () => {
  const project = new Project(acme());
  const line = `'${process.execPath}' '${TENON}' auth set acme`;
  const { child, output, done } = launch(project, ["-qec", line, "/dev/null"], {
    command: ["script"],
    stdin: { open: true },
  });
  await expect.poll(() => output.stdout).toContain("Key for acme:");

  child.stdin.write(`${KEY}x\x7f\r`);

  expect((await done).stdout).not.toContain(KEY);
  expect(JSON.parse(project.read(AUTH)).acme.key).toBe(KEY);
});
