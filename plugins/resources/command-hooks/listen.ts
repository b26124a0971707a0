import { Host, type Scope } from "tenon/plugin-api";
import { Session, SessionEvents, UserInput } from "tenon/plugin-api/agent";
import { among } from "tenon/plugin-api/kit/name-patterns";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { textOf } from "tenon/plugin-api/kit/text";
import { Thread } from "tenon/plugin-api/threads";
import { ToolGuard, ToolResult, type VettedCall } from "tenon/plugin-api/tools";
import { runHook, type CommandHook, type Occasion } from "./command.ts";

function occasionOf({ name, input, effects, signal }: VettedCall, more = {}): Occasion {
  const paths = effects.flatMap((effect) => ("path" in effect ? [effect.path] : []));
  return { data: { tool: name, input, paths, ...more }, env: { TENON_TOOL: name, TENON_FILE: paths[0] ?? "" }, signal };
}

export function listen(ctx: Scope, hooks: readonly CommandHook[]): void {
  const at = (on: CommandHook["on"], tool?: string): CommandHook[] =>
    hooks.filter(
      (hook) =>
        hook.on === on && (!tool || among(hook.tools?.map((name) => name.toLowerCase()) ?? ["*"], tool.toLowerCase())),
    );

  /** Resolves to what the commands that succeeded printed. The others are warned about. */
  async function runAll(on: CommandHook["on"], data: object, scope: Scope): Promise<string> {
    const printed: string[] = [];
    for (const hook of scope.has(Thread) ? [] : at(on)) {
      const { stdout, failure } = await runHook(hook, { data }, scope);
      if (failure) scope.use(Host).warn(redacted(scope, failure));
      else printed.push(stdout);
    }
    return printed.join("\n").trim();
  }

  ctx.on(ToolGuard, async (call, scope) => {
    for (const hook of call.byUser ? [] : at("beforeTool", call.name)) {
      const { failure } = await runHook(hook, occasionOf(call), scope);
      if (failure) return { reason: redacted(scope, failure), remedy: "See the commandHooks setting." };
    }
    return undefined;
  });
  ctx.on(ToolResult, async ({ call, output }, scope) => {
    const failures: string[] = [];
    for (const hook of call.byUser || output.isError ? [] : at("afterTool", call.name)) {
      const { failure } = await runHook(hook, occasionOf(call, { output: output.text }), scope);
      if (failure) failures.push(failure);
    }
    return failures.length > 0
      ? { call, output: { ...output, text: [output.text, ...failures].join("\n\n") } }
      : undefined;
  });
  ctx.on(UserInput, async (blocks, scope) => {
    const content = await runAll("prompt", { prompt: textOf(blocks) }, scope);
    if (content) scope.use(Session).tell({ customType: "command_hook", content });
  });
  if (at("runEnd").length === 0) return;
  ctx.on(SessionEvents, async (event, scope) => {
    if (event.type === "agent_settled")
      await runAll("runEnd", { aborted: event.aborted, error: event.errorMessage }, scope);
  });
}
