import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { definePlugin, defineSetting, explain, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { findFile, readUserFile } from "tenon/plugin-api/kit/user-files";
import { Prompt, PromptSections } from "tenon/plugin-api/prompt";
import { Workspace } from "tenon/plugin-api/workspace";
import { BASE, DEVELOPMENT_STYLE } from "./texts.ts";

const SystemPrompt = defineSetting<string | undefined>("systemPrompt");
const AppendSystemPrompt = defineSetting<readonly string[]>("appendSystemPrompt");

/** One word with a slash in front, such as `/no_think`, is text. */
const LOOKS_LIKE_PATH = /^(\.{1,2}|~|\/[^\s/]+)\/\S+$|^\S+\.(md|txt)$/i;

export default definePlugin((ctx) => {
  const host = ctx.use(Host);

  /** A pipe, such as `<(command)`, can be read only once, yet the prompt is built for every run. */
  const pipes = new Map<string, string>();

  function textOrFile(value: string, base = host.cwd): string {
    const path = resolveTyped(value, base);
    const mayBePipe = !/^(append_)?system\.md$/i.test(basename(path));
    const stats = value && existsSync(path) ? statSync(path) : undefined;
    if (stats && !stats.isDirectory()) {
      const text = pipes.get(path) ?? readUserFile(path, { mayBePipe, warn: (message) => host.warn(message) });
      if (!stats.isFile()) pipes.set(path, text);
      return text;
    }
    if (!LOOKS_LIKE_PATH.test(value)) return value;
    throw new UsageError(`There is no system prompt file at ${path}.`, {
      code: "file_not_found",
      remedy: "Correct the path. In a settings file, it is relative to that file.",
    });
  }

  /** A trusted project's copy takes the place of the user's. The name may be in any case. */
  function savedFile(name: string): string[] {
    return [host.projectDir, host.home]
      .flatMap((directory) => (directory && findFile(directory, name)) || [])
      .slice(0, 1);
  }

  ctx.contribute(PromptSections, "base", {
    order: 0,
    text(scope) {
      const given = scope.use(Settings).layersOf(SystemPrompt).at(-1);
      const custom = given?.value ?? savedFile("SYSTEM.md")[0];
      return custom === undefined ? BASE : textOrFile(custom, given?.base);
    },
  });
  ctx.contribute(PromptSections, "development_style", { order: 10, text: () => DEVELOPMENT_STYLE });
  ctx.contribute(PromptSections, "appended", {
    order: 80,
    text: (scope) =>
      [{ value: savedFile("APPEND_SYSTEM.md"), base: host.home }, ...scope.use(Settings).layersOf(AppendSystemPrompt)]
        .flatMap(({ value, base }) => value.map((item) => textOrFile(item, base)))
        .join("\n\n"),
  });
  // Last, because it differs most between sessions, and providers cache by prefix.
  ctx.contribute(PromptSections, "environment", { order: 90, text: environment });
  ctx.provide(Prompt, { sections });
});

function environment(scope: Scope): string {
  const { cwd, root } = scope.use(Workspace);
  const now = new Date();
  const date = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const project = root === cwd ? "" : `Project root: ${root}\n`;
  return `Working directory: ${cwd}\n${project}Platform: ${process.platform}\nDate: ${date}`;
}

async function sections(scope: Scope): Promise<Map<string, string>> {
  const found: { name: string; order: number; text: string }[] = [];
  for (const entry of scope.list(PromptSections).values()) {
    try {
      const section = await entry.load();
      const text = (await section.text(scope))?.trim();
      if (text) found.push({ name: entry.name, order: section.order ?? 50, text });
    } catch (error) {
      if (error instanceof UsageError) throw error;
      scope.use(Host).warn(`Left out the prompt section "${entry.name}" of ${entry.plugin}: ${explain(error)}`, error);
    }
  }
  return new Map(found.toSorted((a, b) => a.order - b.order).map(({ name, text }) => [name, text]));
}
