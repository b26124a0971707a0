import { Ajv, type ErrorObject } from "ajv";
import { UsageError } from "tenon/plugin-api";
import { MAX_YAML_BYTES } from "tenon/plugin-api/kit/limits";
import { isRecord } from "tenon/plugin-api/kit/records";
import { placeIn, readUserFile } from "tenon/plugin-api/kit/user-files";
import { parseYaml } from "tenon/plugin-api/kit/yaml";
import { isMap, isNode, isScalar, type Document } from "yaml";
import { planProblems, workflowProblems } from "./rules.ts";
import { PLAN, WORKFLOW } from "./schemas.ts";
import type { Plan, Problem, Workflow } from "./types.ts";

export interface PlanFile {
  readonly path: string;
  readonly text: string;
  readonly content: Plan | Workflow;
}

function problemOf({ instancePath, keyword, params, message }: ErrorObject): Problem {
  const path = instancePath.split("/").slice(1);
  const name = path.findLast((key) => !/^\d+$/.test(key)) ?? "the file";
  const extra = params["additionalProperty"];
  if (keyword === "additionalProperties")
    return { path: [...path, extra], message: `"${extra}" is not a known key here` };
  if (keyword === "required") return { path, message: `"${params["missingProperty"]}" is missing` };
  if (keyword === "enum") return { path, message: `${name} must be one of ${params["allowedValues"].join(", ")}` };
  if (keyword === "type")
    return {
      path,
      message: `${name} must be ${{ array: "a list", object: "a mapping" }[String(params["type"])] ?? "text. Put it in quotes"}`,
    };
  if (params["pattern"] === "\\S") return { path, message: `${name} is empty` };
  return {
    path,
    message:
      keyword === "pattern" && name !== "hosts"
        ? `${name} must be lower-case words joined by hyphens`
        : `${name} ${message}`,
  };
}

function problemsIn(content: unknown): Problem[] {
  const isWorkflow = isRecord(content) && ("workflow" in content || "nodes" in content);
  const validate = new Ajv({ allErrors: true, meta: false, validateSchema: false }).compile(
    isWorkflow ? WORKFLOW : PLAN,
  );
  if (!validate(content)) return (validate.errors ?? []).map(problemOf);
  return isWorkflow ? workflowProblems(content as unknown as Workflow) : planProblems(content as Plan);
}

/** Where a key stands, or else its item, or else the nearest thing around it. */
function offsetOf(document: Document, path: Problem["path"]): number {
  const parent = document.getIn(path.slice(0, -1), true);
  const key = isMap(parent)
    ? parent.items.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key
    : undefined;
  const node = key ?? document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : path.length > 0 ? offsetOf(document, path.slice(0, -1)) : 0;
}

const invalidPlan = (lines: readonly string[]): UsageError =>
  new UsageError(lines.join("\n"), { code: "invalid_plan" });

/** `more` adds the rules that depend on the command line or on earlier runs. */
export function readPlanFile(path: string, more: (content: Plan | Workflow) => Problem[] = () => []): PlanFile {
  const text = readUserFile(path, { maxBytes: MAX_YAML_BYTES });
  // Every value here is text, so `true` is a command and `1` an id.
  const { document, value, faults } = parseYaml(text, path, "failsafe");
  const at = (offset: number, message: string): string => `${placeIn(path, text, offset)}: ${message}`;
  if (faults.length > 0) throw invalidPlan(faults.slice(0, 5).map(({ offset, message }) => at(offset, message)));

  const content = value as Plan | Workflow;
  const found = problemsIn(content);
  const problems = found.length > 0 ? found : more(content);
  if (problems.length > 0)
    throw invalidPlan(problems.slice(0, 20).map((problem) => at(offsetOf(document, problem.path), problem.message)));
  return { path, text, content };
}
