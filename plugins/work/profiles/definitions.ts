import { join } from "node:path";
import { foldKey } from "tenon/plugin-api/kit/front-matter";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { usableName, type Format } from "tenon/plugin-api/kit/resource-files";
import { maskingIn } from "tenon/plugin-api/kit/verify-command";
import { shellQuoted } from "tenon/plugin-api/kit/shell-quote";

export interface Definition {
  readonly name: string;
  readonly description: string;
  /** A file that must exist, or `file:text` for one that must hold that text. Any one is enough. */
  readonly detect: readonly string[];
  /** Words in a goal that choose it, where no file decides. */
  readonly keywords: readonly string[];
  readonly shape: readonly string[];
  readonly verify: readonly string[];
  readonly guidance: string;
}

const KEYS = ["name", "description", "detect", "keywords", "shape", "verify"];

export const FORMAT: Format<Definition> = {
  noun: "profile",
  read({ matter, stem }) {
    const unknown = matter.keys.find((key) => !KEYS.map(foldKey).includes(key));
    if (unknown) throw new Error(`it has the unknown key "${unknown}". The keys are ${KEYS.join(", ")}`);
    const [detect = [], keywords = []] = [matter.list("detect"), matter.list("keywords")];
    const [shape, verify] = [matter.lines("shape"), matter.lines("verify")];
    for (const command of verify) {
      const problem = maskingIn(command);
      if (problem) throw new Error(`its check \`${command}\` cannot be used: ${problem}`);
    }
    const name = usableName(matter.text("name") ?? stem).toLowerCase();
    return {
      name,
      description: matter.text("description") ?? "",
      detect,
      keywords,
      shape,
      verify,
      guidance: matter.body,
    };
  },
};

/** A check cannot see tenon's home, and tenon may not be on the PATH. */
const ownCommand = (words: string): string =>
  `TENON_HOME="$(mktemp -d)" ${shellQuoted(process.execPath)} ${shellQuoted(join(installationRoot(), "dist/tenon.js"))} ${words}`;

const profile = (name: string, description: string, rest: Partial<Definition>): Definition => ({
  name,
  description,
  detect: [],
  keywords: [],
  shape: ["Read the code that is involved", "Make the change, with its tests"],
  verify: [],
  guidance: "",
  ...rest,
});

/** The more particular come first, since the first that fits is chosen. */
export const builtIn = (): Definition[] => [
  profile("nextjs", "A Next.js app", {
    detect: ['package.json:"next"'],
    keywords: ["nextjs", "next.js"],
    shape: ["Set the app up, if it is new", "Build the pages and their data", "Make each interaction work"],
    verify: ["npm run build", ownCommand("plan check-page 'npm run start'")],
    guidance:
      'Keep "build" and "start" scripts, and let the app take its port from PORT. The home page must load with no error.',
  }),
  profile("node", "A Node.js package", {
    detect: ["package.json"],
    keywords: ["node", "npm", "typescript", "javascript"],
    verify: ["npm run --if-present build", "npm test"],
    guidance: "Use the package manager that the lock file names. Add no dependency for what a few lines can do.",
  }),
  profile("rust", "A Cargo package", {
    detect: ["Cargo.toml"],
    keywords: ["rust", "cargo"],
    verify: ["cargo test"],
    guidance: "Leave no compiler warning, and no unwrap on input that can be wrong.",
  }),
  profile("go", "A Go module", {
    detect: ["go.mod"],
    keywords: ["golang"],
    verify: ["go vet ./...", "go test ./..."],
    guidance: "Format with gofmt, and return errors with their context.",
  }),
  profile("python", "A Python project", {
    detect: ["pyproject.toml", "setup.py", "requirements.txt"],
    keywords: ["python", "pytest"],
    verify: ["python3 -m pytest -q"],
    guidance: "Use the project's virtual environment if it has one.",
  }),
  profile("data", "A script that turns data into results", {
    keywords: ["csv", "dataset", "etl", "parquet"],
    shape: [
      "Inspect the input's columns, types and faults",
      "Write pipeline.sh",
      "Reconcile the output with the input",
    ],
    verify: ["sh pipeline.sh", "git diff --exit-code"],
    guidance:
      "pipeline.sh makes every output from the inputs, the same each time. Never change an input. " +
      "Count the rows that are dropped, and say why.",
  }),
  profile("generic", "Any project", {}),
];
