const text = (maxLength: number, description?: string): object => ({
  type: "string",
  pattern: "\\S",
  maxLength,
  description,
});
const list = (items: object, maxItems: number, description?: string): object => ({
  type: "array",
  items,
  maxItems,
  description,
});
const object = (properties: object, ...required: string[]): Record<string, unknown> => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const id = { type: "string", pattern: "^[a-z0-9]+(-[a-z0-9]+)*$", maxLength: 64 };
const intent = { enum: ["create", "fix", "investigate"] };
const verify = list(text(4000), 100, "Shell commands, joined only by &&.");

const step = object(
  {
    id,
    kind: { enum: ["inspect", "setup", "implement", "verify", "report"] },
    instruction: text(20_000),
    expected_paths: list(text(1000), 100, "Files that exist afterwards, relative to the working directory."),
    verify,
    expected_result: { enum: ["pass", "fail"], description: "fail is for a reproducer." },
    depends_on: list(id, 200),
  },
  "id",
  "kind",
  "instruction",
);

export const STEPS = { ...list(step, 200), minItems: 1 };
export const PHASES = { ...list(object({ id, prompt: text(20_000) }, "id", "prompt"), 50), minItems: 1 };
export const VERIFY = verify;

const hosts = list({ type: "string", pattern: "^[A-Za-z0-9_.-]+$" }, 100);

export const PLAN = object(
  { goal: text(50_000), intent, profile: text(64), verify, hosts, steps: STEPS, phases: PHASES, recovers: text(64) },
  "goal",
);

export const WORKFLOW = object(
  {
    workflow: text(200),
    goal: text(50_000),
    verify,
    entry: text(64),
    nodes: { type: "object", additionalProperties: object({ plan: text(1000), intent, profile: text(64) }) },
    routes: list(
      object({ from: text(64), on: { enum: ["completed", "failed"] }, to: text(64) }, "from", "on", "to"),
      200,
    ),
  },
  "workflow",
  "entry",
  "nodes",
);
