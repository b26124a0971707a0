// Recognises calls that would merge. The screen of a command's text and the gh wrapper both ask here.
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { forEachChild, parse, type SyntaxNode } from "unbash";
import { parseDocument } from "yaml";

/** What a call can draw on besides its arguments. */
export interface Surroundings {
  readonly aliases: Readonly<Record<string, unknown>>;
  /** A file's text, or stdin's for `-`. */
  read(path: string): string;
}

const MERGE_PATH = /(?:\/pulls\/[^/]*\/merge(?:-async)?|repos\/[^/]+\/[^/]+\/merges)\/?(?:[?#]|$)/i;
const MERGE_MUTATION = /\b(?:mergePullRequest|enablePullRequestAutoMerge|enqueuePullRequest|mergeBranch)\b/;
const GRAPHQL = /(?:^|\/)graphql\/?(?:[?#]|$)/;
const RUNS_TEXT = /^(?:(?:ba|da|z|k)?sh|pwsh|eval)$/;
const ONLY_MENTIONS = /^(?:echo|printf|grep|rg|git|man)$/;
const MAX_DEPTH = 8;

/** gh's options that take a value, as far as they could be mistaken for a subcommand or an endpoint. */
const OPTIONS = {
  repo: { type: "string", short: "R" },
  method: { type: "string", short: "X" },
  field: { type: "string", short: "F", multiple: true },
  "raw-field": { type: "string", short: "f", multiple: true },
  header: { type: "string", short: "H" },
  jq: { type: "string", short: "q" },
  template: { type: "string", short: "t" },
  input: { type: "string" },
  hostname: { type: "string" },
} as const;

const parsed = (args: readonly string[]): ReturnType<typeof parseArgs> =>
  parseArgs({ args: [...args], options: OPTIONS, strict: false });

export const refusalOf = (what: string): string =>
  `Refused: ${what} would merge, and a task's threads may not. ` +
  "tenon merges the pull request itself, once its checks and its review have passed.";

/** The words of each simple command, those in substitutions included. */
function commandsIn(script: string): string[][] {
  const commands: string[][] = [];
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Command" && node.name)
      commands.push([node.name, ...node.args].map((word) => (word.type === "Word" ? word.value : word.text)));
    forEachChild(node, visit);
  };
  visit(parse(script));
  return commands;
}

/** Names the first call in a shell's text that would merge. */
export function mergeInScript(script: string, depth = 0): string | undefined {
  if (depth > MAX_DEPTH || !/merge|enqueue/i.test(script)) return undefined;
  // A query in a variable, a pipe or a here-document is somewhere in the same text.
  const inText = (path: string): string => (path === "-" || script.split(path).length > 2 ? script : "");
  for (const words of commandsIn(script)) {
    const programs = words.map((word) => basename(word).replace(/\.exe$/i, ""));
    // The program may come after another that runs it, such as env, xargs or timeout.
    const at = programs.findIndex((name) => /^(?:gh|curl|wget)$/.test(name) || RUNS_TEXT.test(name));
    if (at < 0 || ONLY_MENTIONS.test(programs[0] ?? "")) continue;
    const [program = "", args] = [programs[at], words.slice(at + 1)];
    const found = RUNS_TEXT.test(program)
      ? [...args, args.join(" ")].map((text) => mergeInScript(text, depth + 1)).find(Boolean)
      : program === "gh"
        ? mergeInGh(args, { aliases: {}, read: inText }, depth)
        : mergeInDownload(program, args, script);
    if (found) return found;
  }
  return undefined;
}

function mergeInDownload(program: string, args: readonly string[], script: string): string | undefined {
  const isMutation = args.some((arg) => GRAPHQL.test(arg)) && MERGE_MUTATION.test(script);
  return isMutation || args.some((arg) => MERGE_PATH.test(arg)) ? `this request with ${program}` : undefined;
}

/** Names what would merge in a call of gh. */
export function mergeInGh(args: readonly string[], around: Surroundings, depth = 0): string | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const { positionals } = parsed(args);
  const [command, action, ...operands] = positionals;
  if (command === "pr" && action === "merge") return "`gh pr merge`";
  if (command === "api") return mergeInApi(args, around);
  if (command === "alias") {
    const [first = "-", second = ""] = operands;
    const set = action === "set" ? [second === "-" ? around.read("-") : second] : [];
    const expansions = action === "import" ? Object.values(mapIn(around.read(first))) : set;
    return expansions.some((text) => mergeInAlias(String(text), [], around, depth)) ? "this alias" : undefined;
  }
  const name = [command, `${command} ${action}`].find((each) => each && Object.hasOwn(around.aliases, each));
  if (name === undefined) return undefined;
  const rest = args.slice(name.split(" ").length);
  return mergeInAlias(String(around.aliases[name]), rest, around, depth) && `the alias \`${name}\``;
}

function mergeInApi(args: readonly string[], around: Surroundings): string | undefined {
  const { values, positionals } = parsed(args);
  const texts = (name: string): string[] => [values[name] ?? []].flat().map(String);
  const [fields, inputs] = [texts("field"), texts("input")];
  const hasBody = fields.length + inputs.length + texts("raw-field").length > 0;
  const [method = hasBody ? "POST" : "GET"] = texts("method");
  if (!/^GET$/i.test(method) && positionals.some((word) => MERGE_PATH.test(word))) return "this call of the REST API";
  if (!positionals.some((word) => GRAPHQL.test(word))) return undefined;
  const files = [...inputs, ...fields.flatMap((field) => /^[^=]*=@(.*)/s.exec(field)?.[1] ?? [])];
  const sent = [...args, ...files.map((file) => around.read(file))];
  return sent.some((text) => MERGE_MUTATION.test(text)) ? "this GraphQL mutation" : undefined;
}

function mergeInAlias(
  expansion: string,
  args: readonly string[],
  around: Surroundings,
  depth: number,
): string | undefined {
  const filled = expansion.replace(/\$(\d)/g, (typed, place: string) => args[Number(place) - 1] ?? typed);
  const rest = args.filter((_, index) => !expansion.includes(`$${index + 1}`));
  const [words = []] = commandsIn(filled);
  return mergeInScript(filled.replace(/^!/, ""), depth + 1) ?? mergeInGh([...words, ...rest], around, depth + 1);
}

/** The top-level entries of a YAML text, or those under `key`. */
export function mapIn(text: string, key?: string): Record<string, unknown> {
  const all = Object(parseDocument(text).toJS()) as Record<string, unknown>;
  return key ? (Object(all[key]) as Record<string, unknown>) : all;
}
