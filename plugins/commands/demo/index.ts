import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { definePlugin, Host, Plugins, TenonError, type Scope } from "tenon/plugin-api";
import { Agent } from "tenon/plugin-api/agent";
import { Args, Commands, Frontends, Terminal } from "tenon/plugin-api/cli";
import { chooseFrontend } from "tenon/plugin-api/kit/frontends";
import { Apis, Providers } from "tenon/plugin-api/providers";
import { Tools } from "tenon/plugin-api/tools";
import { FILES, PROMPT, TEST_COMMAND } from "./project.ts";
import { replay } from "./replay.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "demo", {
    async run(root) {
      const directory = realpathSync(mkdtempSync(join(tmpdir(), "tenon-demo-")));
      const scope = root.child();
      try {
        for (const [name, text] of Object.entries(FILES)) writeFileSync(join(directory, name), text);
        return await tour(scope, directory);
      } finally {
        await scope.dispose();
        rmSync(directory, { recursive: true, force: true });
      }
    },
  });
});

/** Runs an ordinary frontend, in a scope where the command line, the directory and the model are the tour's. */
async function tour(scope: Scope, directory: string): Promise<number | void> {
  const [args, terminal] = [scope.use(Args), scope.use(Terminal)];
  const isLive = terminal.kindOf("stdin") === "terminal" && terminal.kindOf("stdout") === "terminal";
  scope.provide(Host, { ...scope.use(Host), cwd: directory });
  scope.provide(Args, {
    positionals: [PROMPT],
    literals: [],
    // The tour has a model of its own, and stores no session.
    has: (flag) => ["model", "no-session"].includes(flag) || args.has(flag),
    string: (flag) => args.string(flag),
    strings: (flag) => args.strings(flag),
  });
  if (!isLive) scope.provide(Terminal, withoutInput(terminal));
  scope.contribute(Apis, "recording", replay(isLive));
  scope.contribute(Providers, "demo", {
    api: "recording",
    baseUrl: "http://recording.invalid",
    keyless: true,
    models: [{ id: "recording" }],
  });
  scope.provide(Plugins, { ...scope.use(Plugins), reload: () => Promise.reject(notInTour()) });
  scope.provide(Agent, tourAgent(scope.use(Agent), scope, isLive));

  // In a pipe, the lines of minimal show the whole tour, where print would show only its end.
  const lines = isLive ? undefined : scope.list(Frontends).get("minimal");
  return (await (lines ?? chooseFrontend(scope, args)).load()).run(scope);
}

const notInTour = (): TenonError =>
  new TenonError("The tour keeps to its one scratch session.", {
    code: "demo",
    remedy: "Leave it, and run tenon itself.",
  });

const withoutInput = (terminal: Terminal): Terminal => ({
  stdin: Readable.from([]),
  stdout: terminal.stdout,
  stderr: terminal.stderr,
  signal: terminal.signal,
  kindOf: (stream) => (stream === "stdin" ? "nothing" : terminal.kindOf(stream)),
});

function tourAgent(agent: Agent, parent: Scope, isLive: boolean): Agent {
  const settings = {
    permissions: { mode: "auto", allow: [`bash(${TEST_COMMAND})`], ask: isLive ? ["write(./split.mjs)"] : [] },
    tools: { select: ["read", "edit", "bash", ...(parent.list(Tools).has("todo") ? ["todo"] : [])] },
  };
  return {
    async open(options = {}) {
      if (options.target && !["requested", "new", "memory"].includes(options.target.kind)) throw notInTour();
      const model = { provider: "demo", model: "recording" };
      return agent.open({ ...options, parent, settings, model, target: { kind: "memory" } });
    },
  };
}
