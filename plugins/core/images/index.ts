import { definePlugin, messageOf, TenonError } from "tenon/plugin-api";
import { Images } from "tenon/plugin-api/images";
import type { ImageBlock } from "tenon/plugin-api/messages";

const MAX_SIDE = 2000;
/** 4.5 MiB once it is base64. */
const MAX_BYTES = 3.375 * 1024 * 1024;

/** How PNG, JPEG, GIF and WebP files start, read as hexadecimal. */
const SIGNATURE = /^(89504e470d0a1a0a|ffd8ff|474946383[79]61|52494646.{8}57454250)/;

export default definePlugin((ctx) => {
  ctx.provide(Images, {
    recognises: (head) => SIGNATURE.test(head.toString("hex", 0, 12)),
    attach: (bytes) =>
      fit(bytes).catch((cause: unknown) => {
        throw new TenonError(`The image cannot be decoded: ${messageOf(cause)}`, {
          code: "bad_image",
          remedy: "Use another copy, or export it again.",
          cause,
        });
      }),
  });
});

/** Every image is decoded and written again: one that a provider rejects would spoil all later requests. */
async function fit(bytes: Buffer): Promise<ImageBlock> {
  const { default: sharp } = await import("sharp");
  const image = sharp(bytes, { failOn: "error" })
    .autoOrient()
    .resize(MAX_SIDE, MAX_SIDE, { fit: "inside", withoutEnlargement: true });
  const png = (await image.metadata()).format === "jpeg" ? undefined : await image.clone().png().toBuffer();
  if (png && png.length <= MAX_BYTES) return { type: "image", data: png.toString("base64"), mimeType: "image/png" };
  const jpeg = await image.flatten({ background: "white" }).jpeg({ quality: 80 }).toBuffer();
  return { type: "image", data: jpeg.toString("base64"), mimeType: "image/jpeg" };
}
