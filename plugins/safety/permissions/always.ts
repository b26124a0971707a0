import { defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { projectRoot } from "tenon/plugin-api/kit/paths";

/** An "always" answer. It is kept in the user's settings, since a command may be running in the project meanwhile. */
interface Answer {
  readonly project: string;
  readonly rule: string;
}

const KEY = "permissions.always";
const Answers = defineSetting<{ readonly always: readonly Answer[] }>("permissions");

export function alwaysAllowed(scope: Scope): string[] {
  const answers = scope.use(Settings).get(Answers).always;
  const root = answers.length > 0 && projectRoot(scope.use(Host).cwd);
  return answers.filter(({ project }) => project === root).map(({ rule }) => rule);
}

/** Removes and adds rules of this project's. Resolves to the file's path. */
export function changeAlways(scope: Scope, removed: readonly string[], added: readonly string[]): Promise<string> {
  const root = projectRoot(scope.use(Host).cwd);
  const replaced = new Set([...removed, ...added]);
  return scope
    .use(Settings)
    .save("user", KEY, (current) => [
      ...((current ?? []) as Answer[]).filter(({ project, rule }) => project !== root || !replaced.has(rule)),
      ...added.map((rule) => ({ project: root, rule })),
    ]);
}
