import { isUtf8 } from "node:buffer";
import { definePlugin, messageOf } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { diffOf, encodeText } from "tenon/plugin-api/kit/file-text";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { assertUnchanged, contentOf, realPathOf } from "tenon/plugin-api/kit/tool-paths";
import type { ToolCall } from "tenon/plugin-api/messages";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { changeCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";
import { applyEdits, type Edit } from "./apply.ts";

const tool = defineTool({
  description:
    "Replace text in a file. Each oldText must occur exactly once in the file as it is now, unless replaceAll " +
    "is set, and edits must not overlap. Either all of them apply or none does.",
  input: {
    type: "object",
    properties: {
      path: { type: "string", minLength: 1 },
      edits: {
        type: "array",
        minItems: 1,
        items: {
          type: "object",
          properties: { oldText: { type: "string" }, newText: { type: "string" }, replaceAll: { type: "boolean" } },
          required: ["oldText", "newText"],
        },
      },
    },
    required: ["path", "edits"],
  },
  prepare: withEditList,
  effects: ({ path }) => [{ kind: "write", path }],
  async preview({ path, edits }, scope) {
    const bytes = await contentOf(scope, path);
    if (!bytes) return `${path} does not exist.`;
    const { before, text } = editBytes(bytes, edits, path);
    const diff = diffOf(path, before, text);
    return diff ? { type: "diff", text: diff } : undefined;
  },
  async run({ path: typed, edits }, { scope }) {
    const path = await realPathOf(scope, typed);
    let change = { before: "", text: "", replaced: 0 };
    const version = await scope.use(Files).update(path, (current) => {
      if (!current) throw new Error(`${typed} does not exist. To create a file, use write.`);
      assertUnchanged(scope, path, current.version);
      change = editBytes(current.bytes, edits, typed);
      return encodeText(change.text);
    });
    return {
      text: `Replaced ${change.replaced} ${change.replaced === 1 ? "place" : "places"} in ${typed}.`,
      details: { file: { path, version }, diff: diffOf(typed, change.before, change.text) },
    };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "edit", tool);
  ctx.contribute(ToolRenderers, "edit", changeCard);
});

function editBytes(
  bytes: Buffer,
  edits: readonly Edit[],
  name: string,
): { before: string; text: string; replaced: number } {
  if (!isUtf8(bytes) || bytes.includes(0)) {
    throw new Error(
      `${name} is not UTF-8 text, and editing it here would damage it. Use a command that keeps its encoding.`,
    );
  }
  const before = bytes.toString();
  try {
    return { before, ...applyEdits(before, edits) };
  } catch (cause) {
    throw new Error(`${name} was not changed. ${messageOf(cause)}`, { cause });
  }
}

/** Models also send the list as a JSON string, as one object, or as a single edit beside the path. */
function withEditList({
  edits: given,
  oldText,
  newText,
  replaceAll,
  ...rest
}: ToolCall["arguments"]): ToolCall["arguments"] {
  const parsed = typeof given === "string" ? (tryParseJson(given) ?? given) : (given ?? []);
  const single = typeof oldText === "string" ? [{ oldText, newText }] : [];
  const edits = [...[parsed].flat(), ...single];
  return {
    ...rest,
    edits: edits.map((edit) =>
      isRecord(edit) ? { ...edit, replaceAll: edit["replaceAll"] ?? replaceAll ?? false } : edit,
    ),
  };
}
