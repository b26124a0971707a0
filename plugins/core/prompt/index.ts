import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, defineSetting, explain, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { requireText } from "tenon/plugin-api/kit/text";
import { Prompt, PromptSections } from "tenon/plugin-api/prompt";
import { Workspace } from "tenon/plugin-api/workspace";
import { BASE, DEVELOPMENT_STYLE } from "./texts.ts";

const SystemPrompt = defineSetting<string | undefined>("systemPrompt");
const AppendSystemPrompt = defineSetting<readonly string[]>("appendSystemPrompt");

export default definePlugin((ctx) => {
  const host = ctx.use(Host);

  function textOrFile(value: string): string {
    const path = resolveTyped(value, host.cwd);
    if (value && existsSync(path) && !statSync(path).isDirectory()) return requireText(readFileSync(path), path);
    if (!/^(\.{1,2}|~)\/\S+$|^\S+\.(md|txt)$/.test(value)) return value;
    throw new UsageError(`The system prompt file ${path} does not exist.`, {
      code: "file_not_found",
      remedy: "Correct the path.",
    });
  }

  /** A trusted project's copy takes the place of the user's. */
  function savedFile(name: string): string[] {
    const candidates = [host.projectDir, host.home].flatMap((directory) => (directory ? [join(directory, name)] : []));
    return candidates.filter((file) => existsSync(file)).slice(0, 1);
  }

  ctx.contribute(PromptSections, "base", {
    order: 0,
    text(scope) {
      const custom = scope.use(Settings).get(SystemPrompt) ?? savedFile("SYSTEM.md")[0];
      return custom === undefined ? BASE : textOrFile(custom);
    },
  });
  ctx.contribute(PromptSections, "development_style", { order: 10, text: () => DEVELOPMENT_STYLE });
  ctx.contribute(PromptSections, "appended", {
    order: 80,
    text: (scope) =>
      [...savedFile("APPEND_SYSTEM.md"), ...scope.use(Settings).get(AppendSystemPrompt)].map(textOrFile).join("\n\n"),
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
