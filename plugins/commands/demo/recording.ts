// What the model says in the tour. Only its words are recorded: the calls really run.
import { FIX, TEST_COMMAND } from "./project.ts";

export interface Take {
  readonly text: string;
  readonly calls?: readonly (readonly [name: string, input: object])[];
  /** Whether the last call is meant to fail. */
  readonly fails?: boolean;
}

const STEPS = ["Find the cause", "Fix it, and run the tests again"];

const progress = (done: number): [string, object] => [
  "todo",
  { items: STEPS.map((text, index) => ({ text, status: index < done ? "done" : index === done ? "doing" : "todo" })) },
];

const OWN_MODEL = "For your own project and model, run `tenon onboard`, then `tenon`.";

const THINGS_TO_TRY = `The rest is live, so try:

- \`/diff\` for all that changed, and \`/rewind\` to take it back
- \`!${TEST_COMMAND}\` to run a command yourself
- \`/help\` for more, and \`/exit\` to leave

`;

export const takes = (isLive: boolean): Take[] => [
  {
    text: "This is a tour. The model is a recording, so it needs no key or network. The tools are real, and work in a scratch directory.\n\nFirst I'll run the tests.",
    calls: [progress(0), ["bash", { command: TEST_COMMAND }]],
    fails: true,
  },
  { text: "A cent goes missing whenever the bill does not divide evenly.", calls: [["read", { path: "split.mjs" }]] },
  {
    text: `\`Math.floor\` drops the remainder, so I'll hand it out a cent at a time.${isLive ? " Edits in the project normally run unasked; the tour asks, to show you how that looks." : ""}`,
    calls: [progress(1), ["edit", { path: "split.mjs", edits: [FIX] }]],
  },
  { text: "Now to prove it.", calls: [["bash", { command: TEST_COMMAND }]] },
  { text: "The tests pass.", calls: [progress(2)] },
  { text: `Fixed: the shares now always add up to the bill.\n\n${isLive ? THINGS_TO_TRY : ""}${OWN_MODEL}` },
];

export const OFF_SCRIPT: Take = {
  text: `That call did not go as it does in the recording, so the tour stops here. A real model would adapt. ${OWN_MODEL}`,
};

export const OVER: Take = { text: `I am only a recording, and cannot answer that. ${OWN_MODEL}` };
