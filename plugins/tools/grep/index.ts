import { definePlugin, messageOf } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { runProgram } from "tenon/plugin-api/kit/program";
import { searchContents } from "tenon/plugin-api/kit/ripgrep";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { searchCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

const FORMAT = [
  "--no-context-separator",
  "--line-number",
  "--with-filename",
  "--no-heading",
  "--crlf",
  "--max-columns=500",
  "--max-columns-preview",
];

const tool = defineTool({
  description:
    "Search file contents with a regular expression, leaving out files that git ignores. Prints path:line:text.",
  defaultActive: false,
  input: {
    type: "object",
    properties: {
      pattern: { type: "string", minLength: 1 },
      path: { type: "string", description: "A file or directory." },
      glob: { type: "string", description: "Only files that match, such as *.ts." },
      ignoreCase: { type: "boolean" },
      literal: { type: "boolean", description: "The pattern is plain text." },
      context: { type: "integer", minimum: 0, maximum: 100, description: "Lines around each match." },
      limit: { type: "integer", minimum: 1, description: "Matches; 100 by default." },
    },
    required: ["pattern"],
  },
  effects: ({ path = "." }) => [{ kind: "read", path }],
  async run({ pattern, path = ".", glob, ignoreCase, literal, context: around = 0, limit = 100 }, context) {
    const args = [
      ...FORMAT,
      ...(ignoreCase ? ["--ignore-case"] : []),
      ...(literal ? ["--fixed-strings"] : []),
      // A file type spares ripgrep the other files, and unlike a glob it respects .gitignore.
      ...(glob && /^[\w.*?{},-]+$/.test(glob) ? [`--type-add=wanted:${glob}`, "--type=wanted"] : []),
      `--context=${around}`,
      `--regexp=${pattern}`,
    ];
    const lines: { file: string; text: string }[] = [];
    let matches = 0;
    const onLine = (file: string, rest: string): boolean => {
      const isMatch = /^\d+:/.test(rest);
      if (isMatch && ++matches > limit) return false;
      const separator = isMatch ? ":" : /^\d+-/.test(rest) ? "-" : ": ";
      lines.push({ file, text: file + separator + rest.replace(/\r$/, "") });
      return true;
    };
    const skipped = await searchContents("grep", { args, path, glob, onLine }, context).catch(explainPattern);

    const sorted = lines.toSorted((a, b) => (a.file < b.file ? -1 : Number(a.file > b.file))).map(({ text }) => text);
    const note = matches > limit ? [`[Only ${limit} matches are shown. Narrow the search or raise limit.]`] : [];
    if (skipped > 0) note.push(`[Secret or guarded files not searched: ${skipped}. Naming one asks the user.]`);
    return { text: [sorted.join("\n") || "No matches.", ...note].join("\n") };
  },
});

/** ripgrep's own advice names flags that the model cannot pass. */
function explainPattern(cause: unknown): never {
  const [problem = ""] = messageOf(cause).split("\n\nConsider ");
  if (!/^rg: (regex parse error|the literal )/.test(problem)) throw cause;
  const advice =
    "A pattern matches within one line, without look-around or backreferences. For plain text, set literal.";
  throw new Error(`${problem}\n${advice}`, { cause });
}

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "grep", tool);
  ctx.contribute(ToolRenderers, "grep", searchCard);
  ctx.contribute(DoctorChecks, "search", async ({ scope }) => {
    const { stdout } = await runProgram({
      argv: [(await import("@vscode/ripgrep")).rgPath, "--version"],
      cwd: "/",
      owner: scope,
    });
    return [{ status: "ok", text: stdout.split("\n")[0] ?? "" }];
  });
});
