import fc from "fast-check";
import { NO_USAGE } from "tenon/plugin-api/kit/usage";
import { expect, test } from "vitest";
import { systemChange } from "./system-change.ts";
import { callsOf, Transcript } from "./transcript.ts";

const RUNS = { seed: 20, numRuns: 500 };
const words = fc.constantFrom("", " ", "a", "b", "half \ud83d");
const text = (value) => ({ type: "text", text: value });

const steps = fc.array(
  fc.oneof(
    fc.record({ role: fc.constant("user"), content: fc.array(words.map(text), { maxLength: 2 }) }),
    fc.record({ role: fc.constant("custom"), content: words }),
    fc.record({ role: fc.constant("system"), sections: fc.constant({ rules: "x" }), inline: fc.constant(true) }),
    fc.record({ role: fc.constant("toolResult"), back: fc.nat(3) }),
    fc.record({
      role: fc.constant("assistant"),
      stopReason: fc.constantFrom("stop", "toolUse", "length", "error", "aborted"),
      kinds: fc.array(fc.constantFrom("text", "thinking", "toolCall"), { maxLength: 4 }),
    }),
  ),
  { maxLength: 25, size: "max" },
);

/** Results may be missing, repeated, out of order or for no call, and anything may come between them. */
const logs = steps.map((all) => {
  let calls = 0;
  const block = (type) => (type === "toolCall" ? { type, id: `c${calls++}` } : { type, [type]: "said" });
  return all.map((step) => {
    if (step.role === "toolResult") return { ...step, toolCallId: `c${calls - step.back}`, content: [text("result")] };
    return step.role === "assistant" ? { ...step, usage: NO_USAGE, content: step.kinds.map(block) } : step;
  });
});

function faultsIn(messages) {
  const faults = [];
  let open = [];
  for (const message of messages) {
    if (message.role === "toolResult") {
      if (message.toolCallId !== open.shift()) faults.push("a result out of place");
    } else if (open.length > 0) faults.push("a message before a result");
    if (message.content.every(({ type }) => type === "thinking")) faults.push("an empty message");
    if (message.content.some((block) => block.type === "text" && !(block.text.trim() && block.text.isWellFormed())))
      faults.push("bad text");
    if (message.role !== "assistant") continue;
    if (message.stopReason === "error") faults.push("a failed reply");
    if (message.stopReason === "aborted" && message.content.some(({ type }) => type !== "text"))
      faults.push("half a block");
    open = callsOf(message).map(({ id }) => id);
  }
  return open.length > 0 ? [...faults, "a call with no result"] : faults;
}

test("any log gives a valid history once its open calls are answered, and loses no word of the user's", () => {
  const said = (messages) =>
    messages.flatMap(({ role, content }) => (role === "user" ? content : [])).filter((block) => block.text === "a");
  fc.assert(
    fc.property(logs, (log) => {
      const transcript = new Transcript();
      for (const message of log) transcript.add(message);
      for (const { id } of transcript.unanswered)
        transcript.add({ role: "toolResult", toolCallId: id, content: [text("late")] });

      const { messages } = transcript.conversation;
      expect(faultsIn(messages)).toEqual([]);
      expect(said(messages)).toHaveLength(said(log).length + log.filter(({ content }) => content === "a").length);
    }),
    RUNS,
  );
});

test("a new message never changes the earlier ones", () => {
  fc.assert(
    fc.property(logs, (log) => {
      const transcript = new Transcript();
      for (const message of log) {
        const before = structuredClone(transcript.conversation.messages);
        transcript.add(message);
        expect(transcript.conversation.messages.slice(0, before.length)).toEqual(before);
      }
    }),
    { ...RUNS, numRuns: 100 },
  );
});

test("replaying the logged changes gives the current prompt and tools", () => {
  const name = fc.constantFrom("a", "b", "c");
  const state = fc.record({
    sections: fc.array(fc.tuple(name, name)).map((pairs) => new Map(pairs)),
    tools: fc.uniqueArray(fc.record({ name, description: name }, { noNullPrototype: true }), {
      selector: (tool) => tool.name,
    }),
  });
  fc.assert(
    fc.property(fc.array(state), (states) => {
      const transcript = new Transcript();
      const current = () => ({ sections: transcript.sections, tools: transcript.conversation.tools });
      for (const next of states) {
        const change = systemChange(current(), next);
        if (change) transcript.add(change);
        expect(current().sections).toEqual(next.sections);
        expect(new Set(current().tools)).toEqual(new Set(next.tools));
        expect(systemChange(current(), next)).toBeUndefined();
      }
    }),
    RUNS,
  );
});
