// Which installed server, if any, knows a file.
import { existsSync, realpathSync } from "node:fs";
import { extname, join } from "node:path";
import { defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import { Workspace } from "tenon/plugin-api/workspace";

interface ServerEntry {
  readonly command?: readonly string[];
  /** For each extension, with its dot, the language's id. */
  readonly languages?: Readonly<Record<string, string>>;
  readonly initializationOptions?: object;
  /** Answers the server's `workspace/configuration`. */
  readonly settings?: object;
  readonly enabled?: boolean;
}

export interface ServerSpec extends ServerEntry {
  readonly name: string;
  readonly argv: readonly [string, ...string[]];
}

export const Options = defineSetting<{
  readonly diagnostics: boolean;
  readonly waitMs: number;
  readonly servers: Readonly<Record<string, ServerEntry>>;
}>("lsp");

const each = (language: string, ...extensions: string[]): Record<string, string> =>
  Object.fromEntries(extensions.map((extension) => [extension, language]));

const SCRIPTS = {
  ...each("typescript", ".ts", ".mts", ".cts"),
  ...each("javascript", ".js", ".mjs", ".cjs"),
  ".tsx": "typescriptreact",
  ".jsx": "javascriptreact",
};
const PYTHON = each("python", ".py", ".pyi");

/** The first that is installed serves. None may download types by itself. */
const BUILT_IN: Readonly<Record<string, ServerEntry>> = {
  tsc: {
    command: ["tsc", "--lsp", "--stdio"],
    languages: SCRIPTS,
    settings: { typescript: { disableAutomaticTypeAcquisition: true } },
  },
  "typescript-language-server": {
    command: ["typescript-language-server", "--stdio"],
    languages: SCRIPTS,
    initializationOptions: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: "never" } },
  },
  basedpyright: { command: ["basedpyright-langserver", "--stdio"], languages: PYTHON },
  pyright: { command: ["pyright-langserver", "--stdio"], languages: PYTHON },
  pylsp: { command: ["pylsp"], languages: PYTHON },
  gopls: { command: ["gopls"], languages: { ".go": "go" } },
  "rust-analyzer": { command: ["rust-analyzer"], languages: { ".rs": "rust" } },
  clangd: {
    // The background index would be written into the project.
    command: ["clangd", "--background-index=false"],
    languages: { ...each("c", ".c", ".h"), ...each("cpp", ".cc", ".cpp", ".cxx", ".hpp") },
  },
  zls: { command: ["zls"], languages: { ".zig": "zig" } },
  "lua-language-server": { command: ["lua-language-server"], languages: { ".lua": "lua" } },
};

/** Before version 7, TypeScript came with tsserver, and its `tsc` was no language server. */
const isOldTsc = (program: string): boolean => existsSync(join(realpathSync(program), "../../lib/tsserver.js"));

export const extensionOf = (path: string): string => extname(path).toLowerCase();

/** The user's own entries come first, and the project's programs before those on the PATH. */
export function findServer(extension: string, scope: Scope): ServerSpec | undefined {
  const { servers } = scope.use(Settings).get(Options);
  const { cwd, root } = scope.use(Workspace);
  const local = ancestors(cwd)
    .filter((directory) => isInside(root, directory))
    .flatMap((directory) => [join(directory, "node_modules/.bin"), join(directory, ".venv/bin")]);
  for (const name of new Set([...Object.keys(servers), ...Object.keys(BUILT_IN)])) {
    const entry = { ...BUILT_IN[name], ...servers[name] };
    const [typed, ...args] = entry.command ?? [];
    if (typed === undefined || entry.enabled === false || !entry.languages?.[extension]) continue;
    const program = findProgram(typed, scope.use(Host).env, typed.includes("/") ? [root] : local);
    if (program && !(typed === "tsc" && isOldTsc(program))) return { ...entry, name, argv: [program, ...args] };
  }
  return undefined;
}
