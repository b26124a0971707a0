import sniffEncoding from "html-encoding-sniffer";
import type { Download } from "./download.ts";
import { markdownOf } from "./markdown.ts";

export { download } from "./download.ts";

/** Throws for what is not text. */
export function textOf({ url, contentType, bytes }: Download, raw: boolean): string {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const encoding = sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: "UTF-8" });
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0") || /pdf/i.test(contentType))
    throw new Error(`${url.href} is ${contentType || "binary"}, not text. Download it with a command.`);
  return !raw && /html/i.test(contentType) ? markdownOf(text, url) : text;
}
