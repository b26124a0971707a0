// Images are stored once, by their SHA-256. In a stored body, `attachment` names the image and `data` is empty.
import type { InputBlock } from "tenon/plugin-api/messages";
import type { EntryBody } from "tenon/plugin-api/sessions";
import type { Sql } from "./sql.ts";

const GRACE_MS = 7 * 24 * 3_600_000;

type StoredBlock = InputBlock & { readonly attachment?: string };

/** Returns `body` itself if it has no image. */
function mapImages(body: EntryBody, change: (image: StoredBlock & { type: "image" }) => StoredBlock): EntryBody {
  if (body.type !== "message" || (body.message.role !== "user" && body.message.role !== "toolResult")) return body;
  const { message } = body;
  if (!message.content.some(({ type }) => type === "image")) return body;
  const content = message.content.map((block) => (block.type === "image" ? change(block) : block));
  return { ...body, message: { ...message, content } };
}

export function storeImages(sql: Sql, session: number, body: EntryBody): EntryBody {
  return mapImages(body, (image) => {
    const bytes = Buffer.from(image.data, "base64");
    // A resumed request must repeat the same text.
    if (bytes.toString("base64") !== image.data) return image;
    const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes).digest("hex");
    sql.run("INSERT OR IGNORE INTO attachments (hash, data) VALUES (?, ?)", [hash, bytes]);
    sql.run("INSERT OR IGNORE INTO attachment_uses VALUES (?, ?)", [hash, session]);
    return { ...image, data: "", attachment: hash };
  });
}

export function loadImages(sql: Sql, body: EntryBody): EntryBody {
  return mapImages(body, ({ attachment, ...image }) => {
    if (attachment === undefined) return image;
    const row = sql.get<{ data: Buffer }>("SELECT data FROM attachments WHERE hash = ?", [attachment]);
    return row ? { ...image, data: row.data.toString("base64") } : { type: "text", text: "[An image was lost.]" };
  });
}

export function releaseImages(sql: Sql, session: number): void {
  const used = "SELECT hash FROM attachment_uses WHERE session = ?";
  sql.run(`UPDATE attachments SET released_at = ? WHERE hash IN (${used})`, [Date.now(), session]);
  sql.run("DELETE FROM attachment_uses WHERE session = ?", [session]);
}

export function reclaimImages(sql: Sql): void {
  const unused = "hash NOT IN (SELECT hash FROM attachment_uses)";
  sql.run(`DELETE FROM attachments WHERE released_at < ? AND ${unused}`, [Date.now() - GRACE_MS]);
}
