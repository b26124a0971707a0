import fc from "fast-check";
import sharp from "sharp";
import { Models } from "tenon/plugin-api/models";
import { expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { WIRES } from "../fixtures/model/server.ts";

const CALLS = [
  { name: "read", args: { path: "a.txt" } },
  { name: "read", args: { path: "dot.png" } },
  { name: "read", args: { path: "missing.txt" } },
  { name: "no.such/tool", args: {} },
];
const IDS = [undefined, "call_0", "functions.read:0", `fc_${"x".repeat(80)}|y`, "toolu_01A"];

const call = fc
  .record({ base: fc.constantFrom(...CALLS), id: fc.constantFrom(...IDS) })
  .map(({ base, id }) => ({ ...base, id }));
const turn = fc.record({
  wire: fc.constantFrom(...WIRES),
  thinks: fc.boolean(),
  speaks: fc.boolean(),
  calls: fc.uniqueArray(call, { maxLength: 3, selector: ({ id }) => id }),
  steered: fc.boolean(),
});

/** Reads a wire's own model flags as a choice. */
function choiceOf(wire, origin) {
  const flags = wire.modelArgs(origin);
  const value = (flag) => (flags.includes(flag) ? flags[flags.indexOf(flag) + 1] : undefined);
  return {
    provider: value("--provider"),
    model: value("--model"),
    baseUrl: value("--base-url"),
    api: value("--api"),
    apiKey: value("--api-key"),
    thinking: value("--thinking"),
  };
}

// The scripted server fails the test on any history that the real one would reject, or a foreign signature.
test("a history made by any providers, changing at any turn, continues on every one", async () => {
  const png = await sharp({ create: { width: 2, height: 2, channels: 3, background: "blue" } })
    .png()
    .toBuffer();
  const app = await bootFixture({
    files: { "a.txt": "content of A", "dot.png": png },
    args: ["--set", "maxRepeatedFailures=99"],
  });
  const service = await app.scope.load(Models);
  const models = new Map();
  for (const wire of WIRES)
    models.set(wire, await service.select(app.scope, { choice: choiceOf(wire, app.model.origin) }));

  const property = fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 5 }), async (turns) => {
    const session = await app.open({ target: { kind: "memory" } });
    const said = [];
    const say = (text) => (said.push(text), text);
    const all = [...turns, ...WIRES.map((wire) => ({ wire, speaks: true, calls: [] }))];
    for (const [index, { wire, thinks, speaks, calls, steered }] of all.entries()) {
      app.model.steps.push(({ raw, url }) => {
        expect(wire.handles(url)).toBe(true);
        expect(said.filter((text) => !raw.includes(text))).toEqual([]);
        const next = all[index + 1];
        if (next) session.model = models.get(next.wire);
        if (next && (steered || calls.length === 0)) session.steer(say(`user-${index}.`));
        return {
          thinking: thinks ? `thought-${index}.` : undefined,
          text: speaks ? say(`answer-${index}.`) : undefined,
          calls,
        };
      });
    }
    const logged = [];
    session.subscribe(
      (event) => event.type === "turn_end" && logged.push([event.message, structuredClone(event.message)]),
    );
    session.model = models.get(all[0].wire);

    const result = await session.prompt(say("Start."));
    await session.close();

    expect(result.error?.message).toBeUndefined();
    expect(app.model.steps).toEqual([]);
    expect(logged.map(([message]) => message.api)).toEqual(all.map(({ wire }) => wire.api));
    for (const [now, then] of logged) expect(now).toEqual(then);
  });
  await fc.assert(property, { seed: 11, numRuns: 120, endOnFailure: true });
}, 180_000);
