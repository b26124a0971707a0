import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Host } from "tenon/plugin-api";
import { isInside, resolveTyped } from "tenon/plugin-api/kit/paths";
import { isPresent, namesIn, readUserFile, reasonOf } from "tenon/plugin-api/kit/user-files";

export interface InstructionFile {
  readonly path: string;
  readonly text: string;
}

/** In order of preference, whatever their case. Each directory gives one. */
const NAMES = ["agents.override.md", "agents.md", "claude.md"];
/** Other agents' rule files and directories, read at a project's root when it has none of ours. */
const FOREIGN = [
  "GEMINI.md",
  ".github/copilot-instructions.md",
  ".cursorrules",
  ".cursor/rules",
  ".windsurfrules",
  ".windsurf/rules",
  ".clinerules",
];

const MAX_BYTES = 256 * 1024;
const FRONT_MATTER = /^---\n([^]*?)\n---\n/;
const IMPORT = /(?<=^|\s)@([^\s@]+\.(?:md|mdc|markdown|txt))(?=[.,;:)]?(?:\s|$))/gim;
const CODE = /```[^]*?```|`[^`\n]*`/g;

export function ownFileIn(directory: string): string | undefined {
  const present = namesIn(directory).filter((name) => NAMES.includes(name.toLowerCase()));
  const paths = NAMES.flatMap((wanted) => present.filter((name) => name.toLowerCase() === wanted)).map((name) =>
    join(directory, name),
  );
  // A broken link is given last, so that it is reported.
  return paths.find((path) => existsSync(path) && statSync(path).isFile()) ?? paths.find((path) => !existsSync(path));
}

export function foreignFilesIn(root: string): string[] {
  const present = new Set(namesIn(root));
  return FOREIGN.filter((name) => present.has(name.replace(/\/.*/, ""))).flatMap((name) => {
    const path = join(root, name);
    return [
      path,
      ...namesIn(path)
        .filter((file) => /\.mdc?$/.test(file))
        .map((file) => join(path, file)),
    ];
  });
}

/** Reads instruction files and those that they import with `@path`, each once. */
export class InstructionReader {
  readonly #host: Host;
  readonly #seen: Set<string>;

  /** `seen` holds the real paths to pass over, and gains those that are read. */
  constructor(host: Host, seen: Set<string>) {
    this.#host = host;
    this.#seen = seen;
  }

  /**
   * These files are read before anyone has trusted the project. So with `within`, a link or import
   * may lead only to another instruction file under that directory, and never to a user's secrets.
   */
  read(file: string, within?: string): InstructionFile[] {
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats && isPresent(file)) throw new Error("it is a link to nothing.");
      if (!stats?.isFile()) return [];
      const path = realpathSync(file);
      if (this.#seen.has(path)) return [];
      if (within !== undefined && !isInside(within, path)) throw new Error(`it leads outside ${within}.`);
      if (within !== undefined && !/\.(md|mdc|markdown|txt)$|rules$/i.test(path))
        throw new Error(`it leads to ${path}.`);
      this.#seen.add(path);
      const warn = (message: string): void => this.#host.warn(message);
      const text = applicableText(readUserFile(path, { maxBytes: MAX_BYTES, warn }), path);
      const imports = [...text.replace(CODE, "").matchAll(IMPORT)].map(([, target = ""]) =>
        resolveTyped(target, dirname(path)),
      );
      return [...(text ? [{ path, text }] : []), ...imports.flatMap((target) => this.read(target, within))];
    } catch (error) {
      this.#host.warn(`Left out the instructions in ${file}: ${reasonOf(error, file)}`, error);
      return [];
    }
  }
}

/** A Cursor or Windsurf rule says in its front matter when it applies. Only those that always do are used. */
function applicableText(text: string, path: string): string {
  const header = /\/\.(cursor|windsurf)\/rules\//.test(path) ? FRONT_MATTER.exec(text) : null;
  if (!header) return text.trim();
  return /^(alwaysApply:\s*true|trigger:\s*always_on)\s*$/m.test(header[1] ?? "")
    ? text.slice(header[0].length).trim()
    : "";
}
