import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted, tenon } from "../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../fixtures/model/script.ts";
import { runPi } from "../../fixtures/pi.ts";
import { Project } from "../../fixtures/project.ts";

test("a session goes from pi to tenon, is compacted, and goes back", async () => {
  const project = new Project({ "long.txt": "padding\n".repeat(1500) });
  await runPi(project, [bash("echo from-pi"), reply("Pi answered.")], ["--session-dir", "saved", "-p", "Asked in pi."]);
  const [file] = readdirSync(project.path("saved"));

  const script = [callTool("read", { path: "long.txt" }), bash("echo from-tenon"), reply("Tenon answered.")];
  const ours = await runScripted(project, script, ["--yolo", "--session", `saved/${file}`, "-p", "Asked in tenon."]);
  expect(ours).toMatchObject({ stdout: "Tenon answered.\n", stderr: expect.not.stringContaining("tenon:") });
  expect(ours.model.requests[0].raw).toMatch(/Asked in pi.*from-pi\\n.*Pi answered.*Asked in tenon/);
  expect(ours.requests[0].messages[0].content).not.toMatch(/\bpi\b/);

  const inPi = async () => {
    const [{ id }] = JSON.parse((await tenon(project, ["sessions", "list", "--json"])).stdout);
    await tenon(project, ["sessions", "export", id, "ours.jsonl"]);
    const theirs = await runPi(project, [reply("Back.")], ["--session", "./ours.jsonl", "-p", "Again."]);
    expect(theirs.stdout).toBe("Back.\n");
    return theirs.model.requests[0].raw;
  };
  expect(await inPi()).toMatch(/Pi answered.*padding.*"from-tenon".*Tenon answered.*Again/);

  await runScripted(project, [reply("The notes.")], ["-c", "-p", "/compact"]);
  const compacted = await inPi();
  expect(compacted).toMatch(/The notes.*Tenon answered.*Again/);
  expect(compacted).not.toContain("padding");
});
