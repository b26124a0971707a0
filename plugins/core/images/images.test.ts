import { createCipheriv } from "node:crypto";
import { truncateSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const plain = (width, height) => sharp({ create: { width, height, channels: 3, background: "teal" } });

function noise(side) {
  const pixels = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(
    Buffer.alloc(side * side * 3),
  );
  return sharp(pixels, { raw: { width: side, height: side, channels: 3 } });
}

async function attached(image) {
  const app = await bootFixture({ files: { picture: await image.toBuffer() } });
  const [, block] = (await app.call("read", { path: "picture" })).content;
  const { width, height, format } = await sharp(Buffer.from(block.data, "base64")).metadata();
  expect(block.mimeType).toBe(`image/${format}`);
  return { size: [width, height], length: block.data.length };
}

test.each(["png", "jpeg", "gif", "webp"] as const)("a %s is known by its content, and attached", async (format) => {
  expect((await attached(plain(30, 20).toFormat(format))).size).toEqual([30, 20]);
});

test.each([
  [
    [4000, 1000],
    [2000, 500],
  ],
  [
    [9000, 1],
    [2000, 1],
  ],
])("an image of %j pixels shrinks to %j", async ([width, height], size) => {
  expect((await attached(plain(width, height).png())).size).toEqual(size);
});

test("a photo is turned upright", async () => {
  expect((await attached(plain(30, 20).withMetadata({ orientation: 6 }).jpeg())).size).toEqual([20, 30]);
});

test("an image that does not compress still fits in 4.5 MiB", async () => {
  expect((await attached(noise(2000).png({ compressionLevel: 0 }))).length).toBeLessThanOrEqual(4.5 * 2 ** 20);
});

test.each(["png", "jpeg"] as const)("half a %s is an error, and is not sent", async (format) => {
  const whole = await noise(200).toFormat(format).toBuffer();
  const app = await bootFixture({ files: { picture: whole.subarray(0, whole.length >> 1) } });

  expect(await app.call("read", { path: "picture" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/cannot be decoded[^]*another copy/) }],
  });
});

test("an image over 64 MB is refused", async () => {
  const app = await bootFixture({ files: { picture: await plain(1, 1).png().toBuffer() } });
  truncateSync(app.project.path("picture"), 65 * 2 ** 20);
  expect((await app.call("read", { path: "picture" })).text).toContain("Make a smaller copy");
});
