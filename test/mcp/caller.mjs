// A frontend that calls each MCP tool through the executor, and sends each form as it is first shown.
import { Agent } from "tenon/plugin-api/agent";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Executor, ToolNamespaces } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";

async function run(root) {
  const { stdout, signal } = root.use(Terminal);
  const setUp = (own) => void own.provide(Ui, { select: async ({ options }) => options[0], place() {}, show() {} });
  const { scope } = await (await root.load(Agent)).open({ target: { kind: "memory" }, setUp });
  await (await scope.list(ToolNamespaces).get("mcp__suite").load()).ready();
  const executor = scope.use(Executor);
  for (const { name } of (await executor.reachable(scope)).filter(({ namespace }) => namespace)) {
    const call = { type: "toolCall", id: name, name, arguments: name.endsWith("add_numbers") ? { a: 2, b: 3 } : {} };
    const [{ content }] = await executor.execute([call], { scope, signal, parentCallId: "script" });
    stdout.write(`${content[0].text}\n`);
  }
}

export default (ctx) => void ctx.contribute(Frontends, "caller", { run });
