// `/workflows`: saved scripts.
import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { readResources, usableName, type ResourceFile } from "tenon/plugin-api/kit/resource-files";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import type { SlashCommand, SlashResult } from "tenon/plugin-api/slash";
import { Executor } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { LEADING_COMMENTS, titleOf } from "./source.ts";

interface Workflow {
  readonly name: string;
  readonly description: string;
  readonly code: string;
}

type Saved = ReadonlyMap<string, Workflow & { readonly source: string }>;

function read({ matter: { body: code }, stem, folders }: ResourceFile): Workflow {
  const name = usableName([...folders, stem].join(":"));
  if (name === "on" || name === "off") throw new Error(`/workflows ${name} has another meaning`);
  return { name, description: oneLine(titleOf(code) ?? "", 100), code };
}

const discover = async (scope: Scope): Promise<Saved> =>
  readResources(scope, await resourcePlaces(scope, "workflows"), { noun: "workflow", file: /\.js$/i, read }).byName;

function overview(saved: Saved): View {
  const rows = [...saved.values()].map(({ name, source, description }) => [name, source, description]);
  return rows.length > 0
    ? { type: "table", head: ["Workflow", "From", "Description"], rows }
    : "There are no workflows. Save a script as ~/.tenon/workflows/<name>.js, or in a trusted project's .tenon/workflows.";
}

async function turn(scope: Scope, change: "on" | "off"): Promise<string> {
  const executor = scope.use(Executor);
  executor.load(scope, ["codemode"], change);
  const state = (await executor.declarations(scope)).some(({ name }) => name === "codemode") ? "on" : "off";
  return state === change
    ? `The codemode tool is ${state}.`
    : `The codemode tool stays ${state}: flags, settings, the role or an MCP server decide that.`;
}

/** The user asked for the script, but each of its calls is judged as the model's would be. */
async function run(session: Session, workflow: Workflow, args: string, signal: AbortSignal): Promise<SlashResult> {
  const { scope } = session;
  // On an existing line, so that errors name the file's own.
  const code = workflow.code.replace(
    LEADING_COMMENTS,
    (comments) => `${comments}globalThis.args = ${JSON.stringify(args)}; `,
  );
  const call = { type: "toolCall", id: `workflow_${randomHex(16)}`, name: "codemode", arguments: { code } } as const;
  const [result] = await scope.use(Executor).execute([call], { scope, signal, byUser: true });
  const text = textOf(result?.content ?? []);
  session.tell({ customType: "workflow", content: `The user ran the workflow ${workflow.name} ${args}\n${text}` });
  // An interactive frontend has drawn the call already.
  if (scope.has(Ui)) return {};
  if (result?.isError) throw new TenonError(text, { code: "workflow_failed" });
  return { view: text };
}

export function workflowsCommand(): SlashCommand {
  // Read once, since trust in a project is checked only at a start or a reload.
  let found: Promise<Saved> | undefined;
  const savedIn = (scope: Scope): Promise<Saved> => (found ??= discover(scope));
  return {
    complete: async (typed, scope) =>
      [...(await savedIn(scope)).keys(), "on", "off"].filter((word) => word.startsWith(typed)),
    async run(line, { scope, signal }) {
      if (line === "on" || line === "off") return { view: await turn(scope, line) };
      const [saved, session] = [await savedIn(scope), scope.use(Session)];
      const [, name = "", args = ""] = /^(\S*)\s*([^]*)$/.exec(line) ?? [];
      if (name === "") return { view: overview(saved) };
      const workflow = saved.get(name);
      if (workflow) return session.exclusive((stop) => run(session, workflow, args, AbortSignal.any([signal, stop])));
      throw new UsageError(`There is no workflow "${name}".`, {
        code: "unknown_workflow",
        remedy: suggest(name, saved.keys(), "/workflows lists them. After you save one, use /reload."),
      });
    },
  };
}
