import { isUtf8 } from "node:buffer";
import { definePlugin } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { BOM, diffOf, encodeText, lineEndingOf } from "tenon/plugin-api/kit/file-text";
import { assertUnchanged, contentOf, realPathOf } from "tenon/plugin-api/kit/tool-paths";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { changeCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

const tool = defineTool({
  description: "Create a file, with its directories, or replace all of its content.",
  input: {
    type: "object",
    properties: { path: { type: "string", minLength: 1 }, content: { type: "string" } },
    required: ["path", "content"],
  },
  effects: ({ path }) => [{ kind: "write", path }],
  async preview({ path, content }, scope) {
    const before = (await contentOf(scope, path))?.toString() ?? "";
    const diff = diffOf(path, before, inStyleOf(before, content));
    return diff ? { type: "diff", text: diff } : { type: "code", text: content };
  },
  async run({ path: typed, content }, { scope }) {
    if (typed.endsWith("/")) throw new Error(`${typed} names a directory. Give the path of a file.`);
    const path = await realPathOf(scope, typed);
    let [before, after] = ["", content];
    const version = await scope.use(Files).update(path, (current) => {
      if (!current) return encodeText(content);
      assertUnchanged(scope, path, current.version);
      if (content.includes("\ufffd") && !isUtf8(current.bytes)) {
        throw new Error(
          `${typed} is not UTF-8, and writing \ufffd would destroy the characters it stands for. Nothing was written. Use a command that keeps its encoding.`,
        );
      }
      before = current.bytes.toString();
      after = inStyleOf(before, content);
      return encodeText(after);
    });
    const kept = after === content ? "" : " Its CRLF line ends or byte order mark were kept.";
    return {
      text: `Wrote ${typed}.${kept}`,
      details: { file: { path, version }, diff: diffOf(typed, before, after) },
    };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "write", tool);
  ctx.contribute(ToolRenderers, "write", changeCard);
});

/** The model is shown neither a byte order mark nor carriage returns, so it cannot keep them itself. */
function inStyleOf(existing: string, content: string): string {
  const mark = existing.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  return mark + (content.includes("\r\n") ? content : content.replaceAll("\n", lineEndingOf(existing)));
}
