import { setTimeout } from "node:timers/promises";
import { textOf } from "tenon/plugin-api/kit/text";
import type { ModelMessage } from "tenon/plugin-api/messages";
import type { Api } from "tenon/plugin-api/providers";
import { PROMPT } from "./project.ts";
import { OFF_SCRIPT, OVER, takes, type Take } from "./recording.ts";

const WORD_MS = 25;
const PAUSE_MS = 500;

/** The recording claims no success that the real results do not bear out. */
function nextTake(script: readonly Take[], messages: readonly ModelMessage[]): Take {
  const start = messages.findLastIndex(({ role }) => role === "user");
  if (textOf(messages[start]?.content ?? []) !== PROMPT) return OVER;
  const played = messages.slice(start).filter(({ role }) => role === "assistant").length;
  const last = messages.at(-1);
  if (last?.role === "toolResult" && last.isError !== (script[played - 1]?.fails ?? false)) return OFF_SCRIPT;
  return script[played] ?? OVER;
}

/** A wire format with no wire. For a person who is watching, it speaks at reading speed. */
export function replay(isLive: boolean): Api {
  const script = takes(isLive);
  return {
    async stream({ messages, tools, signal }, reply) {
      const { text, calls = [] } = nextTake(script, messages);
      const wait = async (ms: number): Promise<void> => (isLive ? setTimeout(ms, undefined, { signal }) : undefined);
      for (const word of text.match(/\S+\s*/g) ?? []) {
        reply.text(word);
        await wait(WORD_MS);
      }
      if (text && calls.length > 0) await wait(PAUSE_MS);
      const offered = calls.filter(([name]) => tools.some((tool) => tool.name === name));
      for (const [name, input] of offered) reply.toolCall(undefined, name).append(JSON.stringify(input));
      return { reason: "stop", raw: "recorded" };
    },
  };
}
