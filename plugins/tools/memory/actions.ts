// What the tool, the commands and /memory all do.
import picomatch from "picomatch";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { resolveTyped, workingDirectory } from "tenon/plugin-api/kit/paths";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { Knowledge, Memory, type KnowledgeBase, type Recollection } from "tenon/plugin-api/memory";
import { Permissions } from "tenon/plugin-api/permissions";
import { Redaction } from "tenon/plugin-api/redaction";
import { Workspace } from "tenon/plugin-api/workspace";
import { factLine } from "./recall.ts";

interface Request {
  readonly scope: Scope;
  readonly root: string;
  readonly words: readonly string[];
  readonly reach?: Recollection["scope"] | undefined;
}

interface Outcome {
  readonly data: object;
  readonly text: string;
}

const MAX_FACT = 2000;
const FOUND = { facts: 10, passages: 5 };

const refuse = (message: string, remedy?: string): UsageError =>
  new UsageError(message, { code: "bad_memory", remedy });

const knowledgeOf = (scope: Scope): Promise<Knowledge> | undefined =>
  scope.has(Knowledge) ? scope.load(Knowledge) : undefined;

const baseLine = ({ name, scope, directory, files }: KnowledgeBase): string =>
  `Knowledge base ${name} (${scope}): ${files} files in ${directory}`;

async function add({ scope, root, words, reach = "project" }: Request): Promise<Outcome> {
  const text = words.join(" ").trim();
  if (text === "" || text.length > MAX_FACT) throw refuse(`A memory has 1 to ${MAX_FACT} characters.`);
  if (scope.has(Redaction)) await scope.load(Redaction);
  if (withoutSecrets(redacted(scope, text)) !== text)
    throw refuse("That looks like it holds a secret, so it was not stored.", "Say where the secret is kept instead.");
  const memory = await scope.use(Memory).remember(root, { text, scope: reach });
  return { data: { memory }, text: `Remembered as ${memory.id}.` };
}

async function list({ scope, root }: Request): Promise<Outcome> {
  const memories = await scope.use(Memory).list(root);
  const bases = (await (await knowledgeOf(scope))?.list(root)) ?? [];
  return {
    data: { memories, bases },
    text: [...memories.map(factLine), ...bases.map(baseLine)].join("\n") || "No memories.",
  };
}

/** In a session, the user's rules on reading hold for passages too. */
async function guardOf(scope: Scope): Promise<((path: string) => boolean) | undefined> {
  if (!scope.has(Workspace) || !scope.has(Permissions)) return undefined;
  const { ruled } = (await scope.load(Permissions)).guarded(scope, "memory");
  return picomatch([...ruled], { dot: true, flags: "is" });
}

async function search({ scope, root, words }: Request): Promise<Outcome> {
  const query = words.join(" ");
  const memories = await scope.use(Memory).recall(root, query, FOUND.facts);
  const passages = (await (await knowledgeOf(scope))?.search(root, query, FOUND.passages, await guardOf(scope))) ?? [];
  const quoted = passages.map(({ base, path, line, text }) => `\n${path}:${line} (${base})\n${text.trim()}`);
  return {
    data: { memories, passages },
    text: [...memories.map(factLine), ...quoted].join("\n").trim() || "Nothing found.",
  };
}

async function forget({ scope, root, words: [id = ""], reach }: Request): Promise<Outcome> {
  const memory = await scope.use(Memory).forget(root, id, reach);
  if (!memory) throw refuse(`There is no ${reach ? `${reach} ` : ""}memory with the id "${id}".`);
  return { data: { memory }, text: `Forgot: ${memory.text}` };
}

async function index({ scope, root, words: [name, path], reach = "project" }: Request): Promise<Outcome> {
  if (!name || !path) throw refuse("Give a name and a directory.");
  const directory = workingDirectory(resolveTyped(path, scope.use(Host).cwd));
  const base = await (await scope.load(Knowledge)).add(root, { name, directory, scope: reach });
  return { data: { base }, text: baseLine(base) };
}

async function unindex({ scope, root, words: [name = ""] }: Request): Promise<Outcome> {
  if (!(await (await scope.load(Knowledge)).remove(root, name))) throw refuse(`There is no knowledge base "${name}".`);
  return { data: { name }, text: `Dropped the index of ${name}.` };
}

export const ACTIONS = { add, list, search, forget, index, unindex };
