// Request bodies for formats in which roles alternate and the prompt is cached only up to explicit marks.
import type { InputBlock, ModelMessage, ReplyBlock, ToolResultMessage } from "../messages.ts";
import type { ApiRequest } from "../providers.ts";
import { blocksToReplay } from "./claude.ts";
import { bodiesByThread } from "./request-body.ts";

/** How one format writes the content of a turn. No text that it is given is blank. */
export interface TurnFormat<Block> {
  input(block: InputBlock): Block;
  result(message: ToolResultMessage): Block[];
  reply(blocks: readonly ReplyBlock[]): Block[];
  /** Puts the final touches to a user's turn, which include a cache mark at its end if `isMarked`. */
  finish(content: Block[], isMarked: boolean): Block[];
}

export interface TurnsBody {
  /** Valid until the thread's next request. */
  readonly bytes: Buffer;
  /** The first this many bytes also start every later body that has the same `lineage`. */
  readonly stableLength: number;
  readonly lineage: object;
}

const EMPTY = { type: "text", text: "(empty)" } as const;

const bodyFor = bodiesByThread();
const lineages = new WeakMap<object, object>();

const orEmpty = <T>(blocks: T[]): (T | typeof EMPTY)[] => (blocks.length > 0 ? blocks : [EMPTY]);

const withoutBlanks = (blocks: readonly InputBlock[]): InputBlock[] =>
  orEmpty(blocks.filter((block) => block.type !== "text" || /\S/.test(block.text)));

/** Where the user's turn before the last reply starts. That turn was the end of the previous request. */
function previousTurnStart(messages: readonly ModelMessage[]): number {
  let index = messages.findLastIndex(({ role }) => role === "assistant");
  while (index >= 0 && messages[index]?.role === "assistant") index--;
  while (index >= 0 && messages[index]?.role !== "assistant") index--;
  return index + 1;
}

/**
 * The body of `fields` and the request's messages. The end of the last turn is marked, to be cached. So is
 * the end of the previous request, because a mark finds an older entry only within about 20 blocks.
 * The turns before these never change again, and are encoded once.
 */
export async function turnsBody<Block>(
  { messages, model, thread }: ApiRequest,
  replayFrom: number,
  format: TurnFormat<Block>,
  fields: object,
): Promise<TurnsBody> {
  function contentOf(message: ModelMessage, index: number): Block[] {
    if (message.role === "assistant") return format.reply(orEmpty(blocksToReplay(message, model, index >= replayFrom)));
    const content = withoutBlanks(message.content);
    return message.role === "user"
      ? content.map((block) => format.input(block))
      : format.result({ ...message, content });
  }

  function turnsOf(start: number, end: number, marks: boolean): { role: string; content: Block[] }[] {
    const turns: { role: string; content: Block[] }[] = [];
    for (const [offset, message] of messages.slice(start, end).entries()) {
      const role = message.role === "assistant" ? "assistant" : "user";
      if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
      turns.at(-1)?.content.push(...contentOf(message, start + offset));
    }
    return turns.map(({ role, content }, index) => {
      // Writing to the cache costs extra, which a request that nothing will extend never earns back.
      const isMarked = marks && (thread !== undefined || index < turns.length - 1);
      return { role, content: role === "user" ? format.finish(content, isMarked) : content };
    });
  }

  const stable = previousTurnStart(messages);
  const recent = turnsOf(stable, messages.length, true);
  const tail = `${stable > 0 ? "," : ""}${JSON.stringify(recent).slice(1)}}`;
  const body = bodyFor(thread);
  const bytes = await body.build({
    head: JSON.stringify({ ...fields, messages: [] }).slice(0, -"]}".length),
    tail,
    variant: `${model.api} ${model.provider}/${model.id} ${replayFrom}`,
    messages: messages.slice(0, stable),
    encode(added, start) {
      if (start === 0) lineages.set(body, {});
      return turnsOf(start, start + added.length, false);
    },
  });
  return { bytes, stableLength: bytes.length - Buffer.byteLength(tail), lineage: lineages.get(body) ?? {} };
}
