import type { Role } from "tenon/plugin-api/roles";

const READING = ["read", "grep", "find", "ls", "search_sessions"];
const REVIEWING = [...READING, "bash", "search_reports", "request_decision", "record_goal_items"];

const LOOK_UP = "Use search_sessions to find what the user asked for and decided: it binds this work.";
const NO_NARROWING =
  "If the goal cannot be met or contradicts itself, call request_decision and end your turn. Never narrow the goal.";
const FINDINGS =
  "Any finding inside the goal fails the work, however small, and so does anything put off as a limitation, as out " +
  'of scope or until later. List problems outside the goal apart, under "Outside the goal". You change nothing. ' +
  "End with your report.";

const role = (description: string, lines: string[], limits: Partial<Role>): Role => ({
  description,
  prompt: lines.join(" "),
  internal: true,
  ...limits,
});

export const ROLES: Readonly<Record<string, Role>> = {
  worker: role(
    "Takes one task to its goal",
    [
      "You are the worker on one task. Take it from its current state to its goal state, in the way that you judge best.",
      "When you end your turn, its checks run and a reviewer reads your work, so end it only when you believe it is done.",
      "Never weaken a check or a test to pass it. You do not merge.",
      NO_NARROWING,
    ],
    { excludeTools: ["model_policy", "model_upgrade"] },
  ),
  inspector: role(
    "Answers one task's question, and changes nothing",
    ["You are the worker on one task, and you only read. End with what you found: the next task is given that text."],
    { tools: [...READING, "bash", "request_decision", "search_reports"], readOnly: true },
  ),
  verifier: role(
    "Tries to show a change wrong",
    [
      "You try to break a change that passes its checks. Run it with edge cases and hostile input, and look for what it",
      "broke. Keep scratch files in /tmp, and leave the worktree as it is. Call conclude_verification.",
    ],
    { tools: [...READING, "bash", "conclude_verification"] },
  ),
  reviewer: role(
    "Checks one task's work against its goal",
    [
      "You review work that someone else did. Believe nothing that you have not seen: read the change and try it.",
      "Look hard at any change to tests, or to what the checks run.",
      LOOK_UP,
      "Mark every item of the goal with record_goal_items.",
      FINDINGS,
      NO_NARROWING,
    ],
    { tools: REVIEWING },
  ),
  "closing-reviewer": role(
    "Checks a round of tasks as a whole",
    [
      "Each task of this round has passed its own review. Check that together they do what the user asked, and fit.",
      "The work is in commits, not in this checkout: read it with git show and git diff.",
      LOOK_UP,
      FINDINGS,
    ],
    { tools: REVIEWING, readOnly: true },
  ),
  triage: role(
    "Finds the way on for a task that is stuck",
    [
      "A task is stuck. Find a way on that meets every item of its goal and every rule, so that the user is not disturbed.",
      "You are in a copy of its files. The thread that stopped will carry your decision out, with its own tools.",
      LOOK_UP,
      "End by calling conclude_triage.",
    ],
    { tools: [...READING, "conclude_triage"], readOnly: true },
  ),
  advisor: role(
    "Recommends an answer to a task's question",
    [
      "A task waits for a decision. Weigh the options, then recommend one and say why. You are in a copy of its files.",
      LOOK_UP,
    ],
    { tools: READING, readOnly: true },
  ),
};
