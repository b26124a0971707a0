import { definePlugin } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { Images } from "tenon/plugin-api/images";
import { MAX_BYTES, MAX_LINES } from "tenon/plugin-api/kit/excerpt";
import { existingPath } from "tenon/plugin-api/kit/tool-paths";
import { defineTool, Tools, type ToolContext, type ToolOutput } from "tenon/plugin-api/tools";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";
import { findLine, showLines, wholeLines, type ReadBytes } from "./lines.ts";

const MAX_IMAGE_MB = 64;

const tool = defineTool({
  description: "Read a text file, up to 2000 lines or 50 KB at a time, or look at a PNG, JPEG, GIF or WebP image.",
  input: {
    type: "object",
    properties: {
      path: { type: "string", minLength: 1 },
      offset: { type: "integer", minimum: 0, description: "First line, from 1." },
      limit: { type: "integer", minimum: 1, description: "Number of lines." },
    },
    required: ["path"],
  },
  output: {
    anyOf: [
      { type: "string" },
      {
        type: "object",
        properties: {
          type: { const: "image" },
          data: { type: "string" },
          mimeType: { type: "string" },
          note: { type: "string" },
        },
        required: ["type", "data", "mimeType", "note"],
      },
    ],
  },
  effects: ({ path }) => [{ kind: "read", path }],
  async run({ path: typed, offset, limit = Infinity }, context) {
    const { path, kind, size, version } = await existingPath(context.scope, typed);
    if (kind === "directory") throw new Error(`${typed} is a directory. List it with ls, then read a file in it.`);
    const read: ReadBytes = (start, length) => context.scope.use(Files).read(path, start, length);
    const output = await readFile(read, { size, first: offset || 1, limit }, context);
    return { ...output, details: { file: { path, version } } };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "read", tool);
  ctx.contribute(ToolRenderers, "read", (call, result) => {
    const { offset, limit } = call.arguments;
    const first = typeof offset === "number" ? Math.max(offset, 1) : 1;
    const range = typeof limit === "number" ? `:${first}-${first + limit - 1}` : first > 1 ? `:${first}-` : "";
    return outputCard(argumentOf(call, "path") + range, result?.isError ? result : undefined);
  });
});

async function readFile(
  read: ReadBytes,
  { size, first, limit }: { size: number; first: number; limit: number },
  { scope, signal, forScript }: ToolContext,
): Promise<ToolOutput> {
  const head = await read(0, MAX_BYTES + 1);
  if (head.length === 0) return { text: "(The file is empty.)", value: "" };

  const images = scope.has(Images) ? await scope.load(Images) : undefined;
  if (images?.recognises(head)) {
    if (size > MAX_IMAGE_MB * 1024 * 1024)
      throw new Error(`The image is over ${MAX_IMAGE_MB} MB. Make a smaller copy first.`);
    const image = await images.attach(await read(0, size));
    const text = `The image is attached (${image.mimeType}).`;
    return { text, images: [image], value: { ...image, note: text } };
  }
  if (head.subarray(0, 8192).includes(0)) {
    throw new Error(
      `This is not UTF-8 text (${size} bytes; binary, or UTF-16). Inspect or convert it with a command: file, xxd, iconv.`,
    );
  }
  const start = first === 1 ? 0 : await findLine(read, first, signal);
  if (forScript) {
    const text = await wholeLines(read, start, size, limit);
    return { text, value: text };
  }
  const window = first === 1 ? head : await read(start, MAX_BYTES + 1);
  return { text: showLines(window, first, Math.min(limit, MAX_LINES)) };
}
