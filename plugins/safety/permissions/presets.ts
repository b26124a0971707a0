/** What `net(npm)` and the like stand for. */
export const REGISTRIES: ReadonlyMap<string, readonly string[]> = new Map([
  ["npm", ["registry.npmjs.org", "registry.yarnpkg.com"]],
  ["pypi", ["pypi.org", "files.pythonhosted.org"]],
  ["crates", ["crates.io", "index.crates.io", "static.crates.io"]],
  ["go", ["proxy.golang.org", "sum.golang.org"]],
]);

const CHECKS = ["test", "build", "lint", "check", "typecheck"];
const each = (programs: string[], tasks: string[]): string[] =>
  programs.flatMap((program) => tasks.map((task) => `${program} ${task}`));

/** What `bash:verify` stands for: the usual ways to build, test and lint, with any further arguments. */
export const VERIFY: readonly string[] = [
  ...each(["npm run", "pnpm", "pnpm run", "yarn", "yarn run", "bun run", "make"], CHECKS),
  ...each(["npm", "bun", "deno", "mvn", "gradle", "./gradlew", "dotnet", "swift", "mix"], ["test"]),
  ...each(["cargo"], ["test", "build", "check", "clippy"]),
  ...each(["go"], ["test", "build", "vet"]),
  ...each(["npx"], ["tsc", "vitest", "jest", "eslint"]),
  ...each(["python -m", "python3 -m"], ["pytest", "unittest", "mypy"]),
  "node --test",
  "pytest",
  "mypy",
  "ruff check",
  "tsc",
].map((command) => `${command} *`);
