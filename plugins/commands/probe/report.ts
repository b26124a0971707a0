import { fullName } from "tenon/plugin-api/kit/model-names";
import { columns } from "tenon/plugin-api/kit/report";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Model } from "tenon/plugin-api/models";
import { FAULTS, type Fault } from "./faults.ts";
import type { Trial } from "./trial.ts";

interface Rate {
  readonly passed: number;
  readonly total: number;
}

export interface Report extends Rate {
  readonly model: string;
  readonly toolProtocol: string;
  readonly kinds: Readonly<Record<string, Rate>>;
  readonly replies: number;
  readonly calls: number;
  readonly faults: Readonly<Record<string, number>>;
  /** Of whole replies. Nothing if there was none. */
  readonly latencyMs: { readonly median: number; readonly max: number } | null;
  readonly tasks: readonly { name: string; passed: boolean; turns: number; problem: string | undefined }[];
  readonly advice: readonly string[];
}

/** Room for the prompt, a few files and a reply. */
const WORKABLE_WINDOW = 16_000;

const rateOf = (trials: readonly Trial[]): Rate => ({
  passed: trials.filter(({ problem }) => problem === undefined).length,
  total: trials.length,
});

const count = (trials: readonly Trial[], fault: string): number =>
  trials.flatMap(({ faults }) => faults).filter((found) => found === fault).length;

export function summarise(model: Model, trials: readonly Trial[]): Report {
  const times = trials.flatMap(({ repliesMs }) => repliesMs).toSorted((a, b) => a - b);
  const median = times[times.length >> 1];
  const kinds = trials.map(
    ({ task: { kind } }) => [kind, rateOf(trials.filter(({ task }) => task.kind === kind))] as const,
  );
  return {
    model: fullName(model),
    toolProtocol: model.toolProtocol ?? "native",
    ...rateOf(trials),
    kinds: Object.fromEntries(kinds),
    replies: times.length,
    calls: trials.reduce((total, { calls }) => total + calls, 0),
    faults: Object.fromEntries(Object.keys(FAULTS).map((fault) => [fault, count(trials, fault)])),
    latencyMs: median === undefined ? null : { median, max: Math.max(...times) },
    tasks: trials.map(({ task, problem, repliesMs }) => ({
      name: task.name,
      passed: problem === undefined,
      turns: repliesMs.length,
      problem,
    })),
    advice: adviceFor(model, trials),
  };
}

function adviceFor({ toolProtocol = "native", contextWindow }: Model, trials: readonly Trial[]): string[] {
  const { passed, total } = rateOf(trials);
  const often = (...faults: Fault[]): boolean => faults.reduce((sum, fault) => sum + count(trials, fault), 0) >= 2;
  const callsFail = trials.every(({ calls }) => calls === 0) || often("malformedCalls", "callsAsText");
  const other = toolProtocol === "native" ? "text" : "native";
  return [
    callsFail && `Its tool calls are missing or damaged. Probe it again with --tool-protocol ${other}.`,
    often("emptyReplies") && "It gives empty replies. Check the server's chat template, or try --thinking off.",
    often("missedAnchors") && "Its edits miss their place. With --exclude-tools edit it writes whole files instead.",
    often("badPaths") && "It gets paths wrong. Name the files in your prompts.",
    trials.some(({ timedOut }) => timedOut) && "It ran out of time. Raise --task-timeout, or use a smaller model.",
    contextWindow < WORKABLE_WINDOW && `Its window of ${contextWindow} tokens is small for real work.`,
    passed < total * 0.75 && !callsFail && "It fails many small tasks. Use a stronger model for unattended work.",
  ].filter((line) => line !== false);
}

export function formatReport(report: Report): string {
  const { model, toolProtocol, passed, total, latencyMs } = report;
  const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
  const tasks = report.tasks.map((task) => [
    task.passed ? "pass" : "FAIL",
    task.name,
    oneLine(task.problem ?? "", 100),
  ]);
  const kinds = Object.entries(report.kinds).map(([kind, rate]) => `${kind} ${rate.passed}/${rate.total}`);
  const figures = [
    ["Passed", `${passed}/${total} (${kinds.join(", ")})`],
    ["Replies, calls", `${report.replies}, ${report.calls}`],
    ...Object.entries(FAULTS).map(([fault, label]) => [label, String(report.faults[fault])]),
    ["Time for a reply", latencyMs ? `median ${seconds(latencyMs.median)}, longest ${seconds(latencyMs.max)}` : "-"],
  ];
  const advice = report.advice.map((line) => `${line}\n`).join("");
  return [`${model}, with ${toolProtocol} tool calls\n`, columns(tasks), columns(figures), advice]
    .filter(Boolean)
    .join("\n");
}
