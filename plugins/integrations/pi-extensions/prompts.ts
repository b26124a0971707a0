// `input` and `before_agent_start`, which both come before a prompt is recorded.
import { RequestTransform, Session, UserInput } from "tenon/plugin-api/agent";
import { isRecord } from "tenon/plugin-api/kit/records";
import { textOf } from "tenon/plugin-api/kit/text";
import type { ImageBlock, InputBlock } from "tenon/plugin-api/messages";
import { PromptSections } from "tenon/plugin-api/prompt";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Extension } from "./extension.ts";
import { blocksOf, type Fields } from "./shapes.ts";

export interface PiMessage {
  readonly customType: string;
  readonly content: string | readonly InputBlock[];
  readonly details?: unknown;
}

/** An addition is a section, so it is logged and cached like any other. Anything else rewrites each request. */
interface PromptChange {
  readonly added?: string;
  readonly whole?: string;
}

export function sendNotice(extension: Extension, { customType, content, details }: PiMessage, wake: boolean): void {
  extension.hasPrompted ||= wake;
  extension.session.tell(
    { customType, content: textOf(blocksOf(content)), ...(isRecord(details) && { details }) },
    { wake },
  );
}

const imagesIn = (blocks: readonly InputBlock[]): ImageBlock[] => blocks.filter((block) => block.type === "image");

export function interceptPrompts(extension: Extension): void {
  const { session, scope } = extension;
  let change: PromptChange = {};
  let hasBegun = false;
  session.subscribe(({ type }) => {
    if (type === "turn_start" || type === "agent_start") hasBegun = type === "turn_start";
  });
  scope.contribute(PromptSections, extension.name, { order: 95, text: () => change.added });
  scope.on(RequestTransform, (request, from) =>
    change.whole !== undefined && from.use(Session) === session ? { ...request, system: change.whole } : undefined,
  );
  scope.on(UserInput, async (typed, from) => {
    if (from.use(Session) !== session || typed.length === 0) return undefined;
    const blocks = await rewriteInput(extension, typed, hasBegun);
    if (hasBegun || blocks.length === 0 || !extension.handles("before_agent_start")) return blocks;
    change = {};
    change = await beforeRun(extension, blocks);
    return blocks;
  });
}

async function rewriteInput(
  extension: Extension,
  blocks: readonly InputBlock[],
  isMidRun: boolean,
): Promise<readonly InputBlock[]> {
  const text = textOf(blocks);
  const event = {
    text,
    images: imagesIn(blocks),
    source: extension.sent.delete(text) ? "extension" : "interactive",
    streamingBehavior: isMidRun ? extension.queued.get(text) : undefined,
  };
  extension.queued.delete(text);
  const answers = await extension.fire("input", event, ({ action, text, images = event.images }) =>
    action === "transform" ? { text, images } : {},
  );
  if (answers.some(({ action }) => action === "handled")) return [];
  return answers.some(({ action }) => action === "transform") ? [...blocksOf(event.text), ...event.images] : blocks;
}

async function beforeRun(extension: Extension, blocks: readonly InputBlock[]): Promise<PromptChange> {
  const { scope } = extension;
  await extension.refresh();
  const base = await extension.buildPrompt();
  const sections: Record<string, string> = {};
  const event = {
    prompt: textOf(blocks),
    images: imagesIn(blocks),
    messageType: "user",
    systemPrompt: base,
    systemPromptOptions: { cwd: scope.use(Workspace).cwd, selectedTools: extension.activeTools, sections },
  };
  const keepPrompt = ({ systemPrompt }: Fields): Fields => (typeof systemPrompt === "string" ? { systemPrompt } : {});
  for (const { message } of await extension.fire("before_agent_start", event, keepPrompt)) {
    if (message) sendNotice(extension, message as PiMessage, false);
  }
  const whole = [event.systemPrompt, ...Object.values(sections)].join("\n\n");
  return whole.startsWith(base) ? { added: whole.slice(base.length) } : { whole };
}
