import type { Scope } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { Processes } from "tenon/plugin-api/processes";
import { defineTool, ToolGuard, Tools, type ToolOutput } from "tenon/plugin-api/tools";
import type { ReadFile, Task } from "./tasks.ts";

export const BAD_SYNTAX = "That is not valid shell syntax.";
const OUTSIDE = "That is outside the working directory. Use a relative path.";

/**
 * Keeps an untried model in `cwd`, whatever the permission settings say: its commands are judged and never
 * run. Returns the list that the outputs of the task's own command are added to.
 */
export function confine(scope: Scope, cwd: string, { command: expected }: Task, read: ReadFile): ToolOutput[] {
  const outputs: ToolOutput[] = [];
  scope.on(ToolGuard, ({ effects }) =>
    effects.every((effect) => "path" in effect && isInside(cwd, effect.path)) ? undefined : { reason: OUTSIDE },
  );
  const bash = defineTool({
    description: "Run a bash command in the working directory and return its stdout and stderr.",
    input: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
    // This orders it after the edits that come before it in a reply.
    effects: () => [{ kind: "read", path: cwd }],
    async run({ command }, { signal }) {
      if (command.trim() === expected?.text) {
        const output = expected.output(read);
        outputs.push(output);
        return output;
      }
      const parser = await scope.use(Processes).spawn({ argv: ["bash", "-n"], cwd, owner: scope, signal });
      parser.stderr.resume();
      parser.stdin.end(command);
      if ((await parser.exit).code !== 0) return { text: BAD_SYNTAX, isError: true };
      const only = expected ? `Only \`${expected.text}\`` : "No command";
      return { text: `${only} can be run here. Use read, write and edit for files.`, isError: true };
    },
  });
  scope.contribute(Tools, "bash", bash);
  return outputs;
}
