import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { Files } from "tenon/plugin-api/files";
import { Git } from "tenon/plugin-api/kit/git";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { shortened } from "tenon/plugin-api/kit/text";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { isCurrent, lineOf } from "./text.ts";
import type { Call } from "./tools.ts";

interface HandoffInput {
  readonly premise: string;
  readonly goals: string;
  readonly donts: string;
  readonly path?: string;
}

const directoryOf = (scope: Scope): string => join(scope.use(Host).home, "handoffs");

/** The first line, by which a session finds its own project's files. */
const headingOf = (scope: Scope): string => `# Handoff for ${scope.use(Workspace).root}\n`;

export async function writeHandoff(
  { premise, goals, donts, path }: HandoffInput,
  { graph, scope, signal }: Call,
): Promise<string> {
  const { id } = scope.use(Session).log;
  const { root, cwd } = scope.use(Workspace);
  const tasks = graph
    .list()
    .filter((task) => isCurrent(task, id))
    .map((task) => `- ${lineOf(task, graph)}`);
  const git = new Git(scope, root, signal);
  const sections = {
    Premise: premise,
    Goals: goals,
    "Do not": donts,
    Tasks: tasks.length > 0 && `${tasks.join("\n")}\n\nOnce session ${id} is closed, rerun_task takes a task over.`,
    Notes: graph
      .notes()
      .map(({ author, text }) => `- ${author}: ${text}`)
      .join("\n"),
    Repository: shortened(
      [await git.ask("status", "--short", "--branch"), await git.ask("log", "-10", "--oneline")].join("\n").trim(),
      8000,
    ),
  };
  const parts = Object.entries(sections).flatMap(([title, body]) => (body ? [`\n## ${title}\n\n${body}\n`] : []));
  const text = redacted(scope, headingOf(scope) + parts.join(""));
  const file = join(directoryOf(scope), `${new Date().toISOString().replaceAll(":", "-")}-${id}.md`);
  mkdirSync(directoryOf(scope), { recursive: true, mode: 0o700 });
  writeFileSync(file, text, { mode: 0o600 });
  if (path !== undefined) {
    const files = await scope.load(Files);
    await files.update(await files.resolve(path, cwd), (current) => {
      if (current) throw new Error(`${path} exists already, so the handoff is only in ${file}.`);
      return Buffer.from(text);
    });
  }
  return `Wrote ${path ?? file}. The next fresh session in this project offers it.`;
}

export async function offerHandoff({ scope, conversation, closing }: Session): Promise<void> {
  if (conversation.messages.length > 0) return;
  const files = readdirSync(directoryOf(scope))
    .toSorted()
    .map((name) => join(directoryOf(scope), name));
  const fresh = files.filter((file) => file.endsWith(".md") && !existsSync(`${file}.offered`));
  const file = fresh.findLast((path) => readFileSync(path, "utf8").startsWith(headingOf(scope)));
  if (!file) return;
  writeFileSync(`${file}.offered`, "");
  const text = readFileSync(file, "utf8");
  const view = { type: "markdown", text } as const;
  const answer = await scope
    .use(Ui)
    .select({ title: "Continue from this handoff?", view, options: ["Continue", "No"], signal: closing });
  if (answer === "Continue") await scope.use(Chat).submit(`Carry on from this handoff.\n\n${text}`);
}
