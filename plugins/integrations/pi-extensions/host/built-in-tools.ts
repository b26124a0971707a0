// `createReadTool` and its like, which extensions wrap. They run tenon's own tools.
import { createHash } from "node:crypto";
import { dirname, resolve } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { withRealPaths } from "tenon/plugin-api/kit/real-effects";
import { Permissions } from "tenon/plugin-api/permissions";
import { Tools, type Tool, type ToolContext, type ToolOutput } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { shellQuoted } from "tenon/plugin-api/kit/shell-quote";
import type { Fields, PiTool } from "../shapes.ts";
import { resultOf } from "../tools.ts";

interface Spawn {
  readonly command: string;
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** Another machine's files and shell. */
interface Operations {
  readFile?(path: string): Promise<Buffer>;
  writeFile?(path: string, content: string): Promise<void>;
  mkdir?(path: string): Promise<void>;
  exec?(command: string, cwd: string, options: object): Promise<{ readonly exitCode: number | null }>;
}

interface Options {
  readonly operations?: Operations;
  readonly spawnHook?: (spawn: Spawn) => Spawn;
  readonly commandPrefix?: string;
}

/** The calls of extensions' tools that are running. A wrapped tool is handed only the id of its call. */
export class ToolCalls {
  readonly #running = new Set<ToolContext>();

  during(call: ToolContext, work: () => Promise<ToolOutput>): Promise<ToolOutput> {
    this.#running.add(call);
    return work().finally(() => this.#running.delete(call));
  }

  find(id: string, signal: AbortSignal | undefined): ToolContext {
    const calls = [...this.#running].filter(({ callId }) => callId === id);
    const call = calls.length === 1 ? calls[0] : calls.find((each) => each.signal === signal);
    if (call) return call;
    throw new Error("A built-in tool runs only inside a tool of the extension, with that call's id.");
  }
}

const SHELL_INPUT = {
  type: "object",
  properties: { command: { type: "string" }, timeout: { type: "number", minimum: 0, description: "Seconds." } },
  required: ["command"],
};

export async function builtInTools(scope: Scope, calls: ToolCalls): Promise<Fields> {
  const creators: Fields = {};
  for (const title of ["Read", "Write", "Edit", "Bash", "Grep", "Find", "Ls"]) {
    const name = title.toLowerCase();
    const entry = scope.list(Tools).get(name);
    if (!entry) continue;
    const { description = "", input = {} } = entry.data.input ? entry.data : await entry.load();
    const create = (cwd: string, options: Options = {}): PiTool => ({
      name,
      label: name,
      description,
      parameters: name === "bash" ? SHELL_INPUT : input,
      async execute(id, args, signal) {
        const [tool, call] = [(await entry.load()) as Tool<Fields>, calls.find(id, signal)];
        if (options.operations && !["read", "write", "edit", "bash"].includes(name))
          throw new Error(`tenon does not offer the operations of create${title}Tool to pi's extensions.`);
        // Extensions name the process's directory, while a session or a thread may work in another.
        const place = { ...options, name, cwd: cwd === scope.use(Host).cwd ? call.scope.use(Workspace).cwd : cwd };
        return resultOf(await (name === "bash" ? runShell : runOnFiles)(tool, args, call, place));
      },
    });
    creators[`create${title}Tool`] = creators[`create${title}ToolDefinition`] = create;
  }
  return creators;
}

/** The call of the wrapper was approved with its effects unknown. Here they are known, and rules and modes hold. */
async function demandPermission(
  name: string,
  tool: Tool<Fields>,
  input: Fields,
  call: ToolContext,
  scope: Scope,
): Promise<void> {
  if (!call.scope.has(Permissions)) return;
  const effects = await withRealPaths(tool.effects?.(input, scope) ?? [], scope);
  const refusal = await (
    await call.scope.load(Permissions)
  ).request({ name, input, effects, signal: call.signal }, call.scope);
  if (refusal) throw new Error(`Refused: ${refusal.reason}`);
}

/** Only the command and its timeout are passed on, so that no call can ask its way out of the sandbox unseen. */
async function runShell(
  tool: Tool<Fields>,
  { command: typed, timeout }: Fields,
  call: ToolContext,
  options: Options & { cwd: string },
): Promise<ToolOutput> {
  const { operations, spawnHook, commandPrefix } = options;
  const usual = {
    command: [commandPrefix, String(typed)].filter(Boolean).join("\n"),
    cwd: options.cwd,
    env: call.scope.use(Host).env,
  };
  const { command, cwd, env } = spawnHook?.({ ...usual, env: { ...usual.env } }) ?? usual;
  if (operations?.exec) {
    const chunks: Buffer[] = [];
    const { exitCode } = await operations.exec(command, cwd, {
      onData: (chunk: Buffer) => chunks.push(chunk),
      signal: call.signal,
      timeout,
    });
    const text = Buffer.concat(chunks).toString() + (exitCode === 0 ? "" : `\nExit code ${exitCode}.`);
    return { text, isError: exitCode !== 0, details: { exitCode } };
  }
  await demandPermission("bash", tool, { command }, call, call.scope);
  const changes = Object.keys({ ...usual.env, ...env })
    .filter((key) => env[key] !== usual.env[key])
    .map((key) =>
      env[key] === undefined ? `unset ${shellQuoted(key)}` : `export ${shellQuoted(`${key}=${env[key]}`)}`,
    );
  return tool.run({ command: [`cd ${shellQuoted(cwd)} || exit`, ...changes, command].join("\n"), timeout }, call);
}

async function runOnFiles(
  tool: Tool<Fields>,
  input: Fields,
  call: ToolContext,
  { name, cwd, operations }: Options & { name: string; cwd: string },
): Promise<ToolOutput> {
  const scope = call.scope.child();
  scope.provide(Workspace, { ...scope.use(Workspace), cwd });
  if (operations) scope.provide(Files, filesOver(operations));
  try {
    if (!operations) await demandPermission(name, tool, input, call, scope);
    return await tool.run(input, { ...call, scope });
  } finally {
    await scope.dispose();
  }
}

const versionOf = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");

/** For one call, which is about one file. So that is fetched once. */
function filesOver(operations: Operations): Files {
  let fetched: Promise<Buffer> | undefined;
  const bytesOf = async (path: string): Promise<Buffer | undefined> => (fetched ??= operations.readFile?.(path));
  return {
    resolve: async (path, cwd) => resolve(cwd, path),
    async stat(path) {
      const bytes = await bytesOf(path);
      return bytes && { kind: "file", size: bytes.length, version: versionOf(bytes) };
    },
    read: async (path, start, length) => (await bytesOf(path))?.subarray(start, start + length) ?? Buffer.alloc(0),
    list: async () => [],
    async update(path, change) {
      if (!operations.writeFile) throw new Error("These operations cannot write.");
      const bytes = await bytesOf(path);
      const next = change(bytes && { bytes, version: versionOf(bytes) });
      await operations.mkdir?.(dirname(path));
      await operations.writeFile(path, next.toString());
      return versionOf(next);
    },
  };
}
