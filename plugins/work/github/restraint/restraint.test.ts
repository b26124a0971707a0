import { spawnSync } from "node:child_process";
import { Forge } from "tenon/plugin-api/forge";
import { Tools } from "tenon/plugin-api/tools";
import { expect, test } from "vitest";
import { bootFixture } from "../../../../fixtures/boot.ts";
import { FakeGitHub, TOKEN } from "../../../../fixtures/github/server.ts";
import { callTool, reply } from "../../../../fixtures/model/script.ts";
import { Project } from "../../../../fixtures/project.ts";
import { mergeInScript } from "./merges.ts";

const PWSH = process.env.PWSH ?? spawnSync("which", ["pwsh"], { encoding: "utf8" }).stdout.trim();
const MUTATION = "mutation { mergePullRequest(input: {}) { clientMutationId } }";

test.each([
  "gh pr merge 1 --squash --delete-branch",
  "cd x && /usr/bin/gh -R a/b pr merge --auto",
  "gh pr --repo=a/b 'merge'",
  "echo 1 | xargs env A=b gh pr merge",
  `x=$(bash -lc "gh pr merge")`,
  "gh api -XPUT repos/a/b/pulls/$n/merge",
  "gh api --method put 'repos/{owner}/{repo}/pulls/1/merge-async'",
  "gh api repos/a/b/merges -f base=main -f head=topic",
  `gh api graphql -f query='${MUTATION}'`,
  "gh api graphql -F query=@- <<E\nmutation { enablePullRequestAutoMerge }\nE",
  "gh alias set m 'pr merge --squash'",
  "gh alias set --shell m 'gh pr view && gh pr merge'",
  "curl -X PUT https://api.github.localhost/repos/a/b/pulls/1/merge",
  `wget --post-data '{"query":"${MUTATION}"}' https://api.github.localhost/graphql`,
])("the screen refuses %s", (command) => {
  expect(mergeInScript(command)).toBeTypeOf("string");
});

test.each([
  "git merge origin/main && gh pr view --json mergeable",
  "gh pr create --title merge --body 'Do not gh pr merge'",
  "git commit -m 'Explain gh pr merge'; echo gh pr merge",
  "gh api repos/a/b/pulls/1/merge",
  "gh api graphql -f query='{ repository { mergeCommitAllowed } }'; grep mergePullRequest x",
  "curl https://github.localhost/a/b/blob/main/merge",
])("the screen passes %s", (command) => {
  expect(mergeInScript(command)).toBeUndefined();
});

async function restrained(args: string[], files = {}) {
  const project = new Project(files);
  const hub = await FakeGitHub.start(project);
  if (PWSH) project.env.PATH += `:${PWSH.replace(/\/pwsh$/, "")}`;
  const app = await bootFixture({ project, args });
  const merge = { description: "Merge.", input: { type: "object" }, run: () => ({ text: "Merged." }) };
  const session = await app.open({
    async setUp(scope) {
      scope.contribute(Tools, "mcp__github__merge_pull_request", merge);
      await (await scope.load(Forge)).restrain(scope);
    },
  });
  async function call(name: string, input: object): Promise<string> {
    app.model.steps.push(callTool(name, input), reply("Done."));
    await session.prompt("Go.");
    return app.model.requests.at(-1).body.messages.at(-1).content;
  }
  return { app, project, hub, call, bash: (command: string) => call("bash", { command }) };
}

const SCRIPTS = {
  "query.graphql": MUTATION,
  "aliases.yml": "v: pr view\nm: |-\n  pr merge\n",
  "own/config.yml": "aliases:\n  p: pr\n  put: api -X PUT $1\n",
  "merge.sh": "gh pr merge 1",
  "all.sh": `export GH_CONFIG_DIR=$PWD/own
    gh pr merge 1; gh api graphql -F query=@query.graphql; gh api graphql --input - <query.graphql
    gh alias import aliases.yml; gh p merge; gh put repos/acme/widgets/pulls/1/merge
    echo "status $?"; gh --version`,
};

test.each([[[]], [["--yolo"]]])(
  "the wrapper refuses what the text does not show, and passes the rest (%j)",
  async (args) => {
    const { bash, hub } = await restrained(args, SCRIPTS);

    const output = await bash("sh all.sh");

    expect([...output.matchAll(/Refused: (.*) would merge/g)].map(([, what]) => what)).toEqual([
      "`gh pr merge`",
      "this GraphQL mutation",
      "this GraphQL mutation",
      "this alias",
      "the alias `p`",
      "the alias `put`",
    ]);
    expect(output).toContain("status 1\ngh version");
    expect(hub.requests).toEqual([]);
  },
);

test("even under --yolo, commands get no token or stored password, and other sessions are as they were", async () => {
  const hosts = `github.localhost:\n  oauth_token: ${TOKEN}\n`;
  const { app, project, hub, bash, call } = await restrained(["--yolo"], { "../user/.config/gh/hosts.yml": hosts });
  project.git("config", "credential.helper", "!echo username=u; echo password=stored #");

  expect(await bash(`echo '{"query":"{ viewer }"}' | gh api graphql --input -; echo "[$GH_TOKEN]"`)).toMatch(
    /Bad credentials[^]*\[\]/,
  );
  expect(hub.requests).toEqual([{ line: "POST /graphql", body: { query: "{ viewer }" }, token: "withheld" }]);
  expect(await bash("echo url=https://github.localhost | git credential fill")).toContain("could not read Username");
  expect(await bash("git push origin HEAD:other")).toContain("only-tenon-pushes");
  expect(await bash("/usr/bin/gh pr merge 1")).toContain("would merge");
  expect(await call("mcp__github__merge_pull_request", {})).toContain("would merge");
  expect((await app.call("bash", { command: "gh api repos/acme/widgets --jq .name" })).text).toBe("widgets");
});

test.runIf(PWSH)("PowerShell finds the wrapper too", async () => {
  const { call } = await restrained(["--yolo", "--tools", "powershell"], SCRIPTS);

  expect(await call("powershell", { command: "$m = 'mer' + 'ge'; gh pr $m 1" })).toContain("`gh pr merge` would merge");
});
