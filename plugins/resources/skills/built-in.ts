import type { Found } from "tenon/plugin-api/kit/resource-files";
import type { Skill } from "./skill.ts";

const CODE_REVIEW = `Review a change as the colleague who will have to maintain it.

The subject is what follows these instructions. If nothing does, take the uncommitted changes (git status, git diff HEAD, and new files) or, if there are none, the last commit.

1. Work out what the change is meant to do.
2. Read the code around it, and its callers. A diff hides most faults.
3. Look for wrong results, lost data, unhandled failures, races, input that is trusted too far, and behaviour that no test would notice breaking.
4. Before you report a fault, trace an input that causes it. Drop what you cannot trace, and what a formatter or linter would catch.

Answer with the findings, worst first. Give each its file and line, what goes wrong and when, and the smallest fix. End with whether the change is ready. If you found nothing, say so and name what you checked.`;

const COUNCIL = `Get independent opinions on a file, design or decision, and weigh them.

The subject is what follows these instructions. If nothing does, take the uncommitted changes.

Look at it briefly. Then, in one reply, call delegate once for each of these five members. Each knows only what you write, so give it the subject in full and its one question, and ask for evidence from the code. Without that tool, answer each question in turn yourself.

- The user: does this solve the problem that was asked about?
- The breaker: which input, order of events or failure makes it go wrong?
- The simplifier: what could be removed with nothing lost?
- The maintainer: what will be hard to understand or change in a year?
- The operator: what does it cost to run, and how would a fault be noticed and undone?

Check the claims that would change the verdict. Answer with your recommendation, the points that the members agree on, and each real disagreement with both sides. One member with evidence outweighs four without.`;

/** Only the user calls these, so a run without skills of its own sends the model no list. */
const common = { source: "built-in", byModel: false, byUser: true, hint: "[subject]" };

export const BUILT_IN: readonly (Skill & Found)[] = [
  {
    ...common,
    name: "code-review",
    description: "Review a change for faults, in a read-only thread",
    role: "explore",
    body: CODE_REVIEW,
  },
  {
    ...common,
    name: "council",
    description: "Weigh five independent opinions on a file, design or decision",
    role: "chair",
    body: COUNCIL,
  },
];
