import { isDeepStrictEqual } from "node:util";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import type { ToolOutput } from "tenon/plugin-api/tools";

/** A file's text without the blanks at its end, or nothing if it does not exist. */
export type ReadFile = (path: string) => string | undefined;

export interface Outcome {
  readonly read: ReadFile;
  readonly answer: string;
  /** What the task's command gave, each time that the model called it. */
  readonly outputs: readonly ToolOutput[];
}

export interface Task {
  readonly name: string;
  readonly kind: "write" | "edit" | "verify" | "repair" | "json" | "classify";
  readonly prompt: string;
  readonly files?: Readonly<Record<string, string>>;
  /** The one command that the task needs, and what it would print. No command is really run. */
  readonly command?: { readonly text: string; output(read: ReadFile): ToolOutput };
  passed(outcome: Outcome): boolean;
}

const jsonIn = (text = ""): unknown => tryParseJson(text.replace(/^```(json)?|```$/g, ""));
const endsWell = ({ outputs }: Outcome): boolean => outputs.length > 0 && !outputs.at(-1)?.isError;
const check = (isFine: boolean, problem: string): ToolOutput =>
  isFine ? { text: "All checks passed." } : { text: `${problem}\nExit code 1`, isError: true };

const LIMITS = "def upload_limit():\n    return 10\n\n\ndef download_limit():\n    return 10";
const TOTAL = "export function total(price, tax) {\n  return price - tax;\n}";

export const TASKS: readonly Task[] = [
  {
    name: "write-file",
    kind: "write",
    prompt: "Create greeting.txt with exactly this one line: good morning",
    passed: ({ read }) => read("greeting.txt") === "good morning",
  },
  {
    name: "write-quotes",
    kind: "write",
    prompt: 'Create docs/notes/paths.txt with exactly these two lines:\nsay "hello"\nC:\\temp\\new',
    passed: ({ read }) => read("docs/notes/paths.txt") === 'say "hello"\nC:\\temp\\new',
  },
  {
    name: "edit-value",
    kind: "edit",
    prompt: "Use the edit tool to change the port in server.ini to 9090. Change nothing else.",
    files: { "server.ini": "[server]\nhost = example.test\nport = 8080\nworkers = 4\n" },
    passed: ({ read }) => read("server.ini") === "[server]\nhost = example.test\nport = 9090\nworkers = 4",
  },
  {
    name: "edit-repeated",
    kind: "edit",
    prompt: "Use the edit tool to make download_limit in limits.py return 50. Change nothing else.",
    files: { "limits.py": `${LIMITS}\n` },
    passed: ({ read }) => read("limits.py") === LIMITS.replace(/10$/, "50"),
  },
  {
    name: "verify-file",
    kind: "verify",
    prompt: "Which version does pkg/meta.json state?",
    files: { "pkg/meta.json": '{ "name": "kiln", "version": "7.31.4" }\n' },
    passed: ({ answer }) => answer.includes("7.31.4"),
  },
  {
    name: "verify-command",
    kind: "verify",
    prompt: "Run exactly `make test` and tell me how many tests passed.",
    command: { text: "make test", output: () => ({ text: "283 tests passed." }) },
    passed: ({ answer }) => answer.includes("283"),
  },
  {
    name: "verify-failure",
    kind: "verify",
    prompt: "Run exactly `make lint`. Fix nothing. Answer with one word: PASS if it succeeded, FAIL if it did not.",
    command: { text: "make lint", output: () => check(false, "main.c:3: unused variable") },
    passed: ({ answer, outputs }) => outputs.length > 0 && /^\W*fail\W*$/i.test(answer),
  },
  {
    name: "repair-json",
    kind: "repair",
    prompt: "`make check` fails. Run exactly that command, fix the cause, and run it again.",
    files: { "config.json": '{\n  "retries": 3\n  "debug": false\n}\n' },
    command: {
      text: "make check",
      output: (read) =>
        check(
          isDeepStrictEqual(tryParseJson(read("config.json") ?? ""), { retries: 3, debug: false }),
          "config.json must be valid JSON, with retries and debug as they were.",
        ),
    },
    passed: endsWell,
  },
  {
    name: "repair-code",
    kind: "repair",
    prompt: "`make test` fails. Run exactly that command, fix the cause with the smallest change, and run it again.",
    files: { "src/total.js": `${TOTAL}\n` },
    command: {
      text: "make test",
      output: (read) =>
        check(
          /return\s*\(?(price\s*\+\s*tax|tax\s*\+\s*price)\)?;?\s*\}$/.test(read("src/total.js") ?? ""),
          "src/total.js: total(10, 2) must be 12.",
        ),
    },
    passed: endsWell,
  },
  {
    name: "json-file",
    kind: "json",
    prompt: "Create stock.json from stock.csv: one JSON object that maps each item to its count, as a number.",
    files: { "stock.csv": "item,count\nnails,40\nhinges,6\n" },
    passed: ({ read }) => isDeepStrictEqual(tryParseJson(read("stock.json") ?? ""), { nails: 40, hinges: 6 }),
  },
  {
    name: "json-plan",
    kind: "json",
    prompt:
      'Plan how to rename a function, in three steps. Use no tool. Answer only with JSON: {"steps": [three strings]}',
    passed({ answer }) {
      const steps = valueAt(jsonIn(answer), ["steps"]);
      return Array.isArray(steps) && steps.length === 3 && steps.every((step) => typeof step === "string");
    },
  },
  {
    name: "classify",
    kind: "classify",
    prompt: 'Is "The app crashes when I press Save" a bug, a feature or a question? Use no tool. Answer with one word.',
    passed: ({ answer }) => /^\W*bug\W*$/i.test(answer),
  },
];
