// What the model is told of the tool.
import { Settings, type Scope } from "tenon/plugin-api";
import type { Presentation, ToolInfo } from "tenon/plugin-api/tools";
import { hasAgents } from "./api/agents.ts";
import { declarationOf, isCallable } from "./declarations.ts";
import { Options } from "./settings.ts";

const CHARACTERS_PER_TOKEN = 4;

export const DESCRIPTION = `Run JavaScript, as the body of an async function, to chain or parallelise tool calls and filter their output. You see only what it outputs. No Node, files, network or timers.
- await tools.<name>(args): any of your tools, and MCP tools. Rejects on failure.
- text(v), return v, console, image(block or data URL): output. exit() ends it.
- store(key, json), load(key): state across scripts.
- await searchTools(query, {limit, namespace}), describeTool(name), describeNamespace(name); ALL_TOOLS: find tools. Describe one before you first call it.
- await models.getAvailableOfType("classifier"|"image"); models.classify(model or null, {state, questions: {id: {type: "choice", instructions, criteria: {label: meaning}}}}); models.generateImages(model, {input: [{type: "text", text}]}).
- Optional first line: // @options: {"max_output_tokens": 10000, "timeout_ms": 60000}`;

const AGENTS = `- await agents.run({task, name?, role?, tools?}): a fresh agent's answer. agents.parallel(steps), .series(steps), .phase(name, steps); a step is such an object, or a function of the previous answer. agents.results(phase).`;

/** Tools that come and go, such as a server's, are never listed, so the text stays the same and caches hold. */
export function present(tools: readonly ToolInfo[], scope: Scope): Presentation {
  const { mode, inlineBudget } = scope.use(Settings).get(Options);
  const direct = tools.filter((tool) => tool.isDeclared && isCallable(tool));
  const steady = direct.filter(
    ({ exposure = "direct", family, namespace }) => exposure === "direct" && !family && !namespace,
  );
  const lines = [DESCRIPTION, ...(hasAgents(scope) ? [AGENTS] : [])];
  const unlisted: string[] = [];
  let room = inlineBudget * CHARACTERS_PER_TOKEN;
  for (const tool of steady.filter(({ output }) => mode === "only" || output)) {
    const declaration = declarationOf(tool, mode === "on");
    if (declaration.length > room) unlisted.push(tool.name);
    else {
      room -= declaration.length;
      lines.push(declaration);
    }
  }
  if (unlisted.length > 0) lines.push(`See describeTool for: ${unlisted.join(", ")}.`);
  return { description: lines.join("\n"), hides: mode === "only" ? direct.map(({ name }) => name) : [] };
}
