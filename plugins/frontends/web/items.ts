// Blocks as the page gets them. Only those that it asks for are ever drawn.
import type { Scope } from "tenon/plugin-api";
import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { cardOf, noticeView, overwritten } from "tenon/plugin-api/kit/rendering";
import { printable, shortened, textOf } from "tenon/plugin-api/kit/text";
import type { ImageBlock } from "tenon/plugin-api/messages";
import { NoticeRenderers, ToolRenderers, type View } from "tenon/plugin-api/views";
import type { Block, Call } from "./transcript.ts";
import type { CallItem, Item, ItemPage } from "./wire.ts";

const PAGE_ITEMS = 100;
const MAX_TEXT = 200_000;

/** A copy whose strings have no escape codes, and none of the marks that make text read as something else. */
export function cleaned<T extends object>(value: T, limit = Infinity): T {
  const clean = (_: string, each: unknown): unknown =>
    typeof each === "string" ? printable(shortened(each, limit)) : each;
  return JSON.parse(JSON.stringify(value, clean));
}

export function imagesOf(block: Block | undefined): ImageBlock[] {
  const message = block?.kind === "prompt" ? block.message : block?.kind === "call" ? block.result : undefined;
  return message?.content.filter((part) => part.type === "image") ?? [];
}

/** A renderer whose plugin cannot load is done without. */
const loaded = async <T>(entry: { load(): Promise<T> } | undefined): Promise<T | undefined> =>
  entry?.load().catch(() => undefined);

function inputOf({ call }: Call): View {
  const { command } = call.arguments;
  return typeof command === "string"
    ? { type: "code", language: "bash", text: command }
    : { type: "code", language: "json", text: JSON.stringify(call.arguments, null, 2) };
}

async function callItem(block: Block<Call>, scope: Scope): Promise<CallItem> {
  const { call, state, result, output, byUser = false } = block;
  const { summary, body } = cardOf(call, result, await loaded(scope.list(ToolRenderers).get(call.name)));
  const text = output ? overwritten(output) : textOf(result?.content ?? []);
  const artifact = result?.details?.["artifact"];
  return {
    kind: "call",
    name: call.name,
    state,
    summary,
    body: output ? text : (body ?? text),
    input: inputOf(block),
    byUser,
    images: imagesOf(block).length,
    artifact: typeof artifact === "string" ? artifact : undefined,
  };
}

export async function itemOf(block: Block, scope: Scope): Promise<Item> {
  const { id } = block;
  switch (block.kind) {
    case "call":
      return cleaned({ id, ...(await callItem(block, scope)) }, MAX_TEXT);
    case "prompt": {
      const whole = textOf(block.message.content);
      const text = withoutAttachments(whole) || whole;
      return cleaned({ id, kind: "prompt", text, images: imagesOf(block).length }, MAX_TEXT);
    }
    case "notice": {
      const render = await loaded(scope.list(NoticeRenderers).get(block.message.customType));
      return cleaned({ id, kind: "note", view: noticeView(block.message, render) }, MAX_TEXT);
    }
    case "note":
      return cleaned(block);
    default:
      return { ...block };
  }
}

/** The last items before the one with the id `before`. */
export async function pageOf(blocks: readonly Block[], scope: Scope, before = Infinity): Promise<ItemPage> {
  const end = blocks.findLastIndex(({ id }) => id < before) + 1;
  const start = Math.max(0, end - PAGE_ITEMS);
  const items = await Promise.all(blocks.slice(start, end).map((block) => itemOf(block, scope)));
  return { items, hasEarlier: start > 0 };
}
