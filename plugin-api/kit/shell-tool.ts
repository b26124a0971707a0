import { existsSync, mkdirSync } from "node:fs";
import { Session } from "../agent.ts";
import { Processes, type Exit, type ProcessSpec } from "../processes.ts";
import type { Access } from "../sandbox.ts";
import type { Scope } from "../scope.ts";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../tools.ts";
import { Workspace } from "../workspace.ts";
import { endsOf, excerptOf } from "./excerpt.ts";
import { resolveTyped } from "./paths.ts";
import { followLinks } from "./links.ts";
import { oneLine } from "./text.ts";

export interface Shell {
  readonly name: string;
  readonly description: string;
  readonly defaultActive: boolean;
  argv(command: string, scope: Scope): ProcessSpec["argv"];
}

interface ShellInput {
  readonly command: string;
  readonly timeout?: number;
  readonly background?: boolean;
  readonly access?: Access;
}

/** Nobody can answer a pager, an editor or a password prompt. */
export const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS_REQUIRE: "never",
  TERM: "dumb",
};

const MAX_SCRIPT_BYTES = 1024 * 1024;

const OUTPUT = {
  type: "object",
  properties: {
    output: { type: "string" },
    truncated: { type: "boolean" },
    full_output_path: { type: "string" },
    exit_code: { type: "integer" },
    wall_time_seconds: { type: "number" },
    notes: { type: "array", items: { type: "string" } },
  },
  required: ["output", "truncated", "exit_code", "wall_time_seconds"],
};

export function defineShellTool(shell: Shell): Tool<ShellInput> {
  const toldOfLostDirectory = new WeakSet<Workspace>();

  /** The first command after the directory vanishes is not run, since it was written for another place. */
  function directoryFor(workspace: Workspace): string {
    if (existsSync(workspace.cwd)) {
      toldOfLostDirectory.delete(workspace);
      return workspace.cwd;
    }
    if (toldOfLostDirectory.has(workspace)) {
      mkdirSync(workspace.root, { recursive: true });
      return workspace.root;
    }
    toldOfLostDirectory.add(workspace);
    throw new Error(
      `The working directory ${workspace.cwd} no longer exists, so this command was not run. ` +
        `Until it is back, commands run in ${workspace.root}. Give the other tools absolute paths.`,
    );
  }

  return defineTool({
    description: shell.description,
    defaultActive: shell.defaultActive,
    input: {
      type: "object",
      properties: {
        command: { type: "string", minLength: 1 },
        timeout: { type: "number", minimum: 0, maximum: 604800, description: "Seconds. No limit by default." },
        background: { type: "boolean", description: "Return at once. You are told when it ends, so do not poll." },
        access: {
          type: "object",
          description: "Asks the user for more than the sandbox allows: paths to write, ports to show them.",
          properties: {
            paths: { type: "array", items: { type: "string" } },
            ports: { type: "array", items: { type: "integer", minimum: 1, maximum: 65535 } },
            unsandboxed: { type: "boolean" },
          },
        },
      },
      required: ["command"],
    },
    output: OUTPUT,
    effects: (input, scope) => [
      {
        kind: "run",
        command: input.command,
        shell: shell.name,
        ...(input.access && { access: accessOf(input, scope) }),
      },
    ],
    run: (input, context) => runCommand(shell, input, directoryFor(context.scope.use(Workspace)), context),
  });
}

/** Paths are made real once for each call, so a link that changes after the approval gains nothing. */
const resolvedAccess = new WeakMap<Access, Access>();

function accessOf({ access }: ShellInput, scope: Scope): Access {
  if (!access?.paths) return access ?? {};
  const { cwd } = scope.use(Workspace);
  const resolved = resolvedAccess.get(access) ?? {
    ...access,
    paths: access.paths.map((path) => followLinks(resolveTyped(path, cwd)).path),
  };
  resolvedAccess.set(access, resolved);
  return resolved;
}

async function runCommand(shell: Shell, input: ShellInput, cwd: string, context: ToolContext): Promise<ToolOutput> {
  const { command, timeout, background } = input;
  const { scope, outputFile } = context;
  const session = scope.use(Session);
  const deadline = timeout ? AbortSignal.timeout(Math.ceil(timeout * 1000)) : undefined;
  const interrupt = background ? undefined : context.signal;
  const startedAt = Date.now();
  const { pid, exit } = await scope.use(Processes).run({
    argv: shell.argv(command, scope),
    cwd,
    env: {
      ...UNATTENDED,
      PWD: cwd,
      TENON_SESSION_ID: session.log.id,
      TENON_PROVIDER: session.model.provider,
      TENON_MODEL: session.model.id,
    },
    owner: scope,
    confine: accessOf(input, scope),
    signal: deadline && interrupt ? AbortSignal.any([deadline, interrupt]) : (deadline ?? interrupt),
    outputFile,
    onOutput: background ? undefined : context.update,
  });

  const finished = exit.then((status): ToolOutput => {
    const problem = deadline?.aborted
      ? `Timed out after ${timeout} s. Raise timeout, or set background.`
      : interrupt?.aborted
        ? "Interrupted before it finished."
        : failureOf(status);
    const whole = context.forScript && !background ? endsOf(outputFile, MAX_SCRIPT_BYTES) : undefined;
    const output = (whole?.text ?? excerptOf(outputFile)).trimEnd() || "(no output)";
    const hasExited = status.code !== null && !deadline?.aborted && !interrupt?.aborted;
    return {
      text: [output, problem, ...(status.notes ?? [])].filter(Boolean).join("\n"),
      isError: problem !== undefined,
      details: { exitCode: status.code },
      ...(whole &&
        hasExited && {
          value: {
            output: whole.text,
            truncated: whole.isCut,
            ...(whole.isCut && { full_output_path: outputFile }),
            exit_code: status.code,
            wall_time_seconds: (Date.now() - startedAt) / 1000,
            ...(status.notes?.length && { notes: status.notes }),
          },
        }),
    };
  });
  if (!background) return finished;

  const label = `\`${oneLine(command, 80)}\` (process group ${pid}, output in ${outputFile})`;
  session.watch({
    label,
    done: finished.then(
      ({ text, isError }) => `The background job ${label} ${isError ? "failed" : "succeeded"}:\n${text}`,
    ),
  });
  return { text: `Started ${label}. You will be told when it ends.`, details: { pid } };
}

function failureOf({ code, signal }: Exit): string | undefined {
  if (signal) return `Killed by ${signal}.`;
  return code === 0 ? undefined : `Exit code ${code}.`;
}
