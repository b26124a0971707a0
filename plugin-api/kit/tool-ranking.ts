// The one ranking behind `tool_search` and a script's `searchTools()`.
import type { JsonSchema } from "../schemas.ts";
import type { Scope } from "../scope.ts";
import { ToolNamespaces, type ToolData } from "../tools.ts";
import { isRecord } from "./records.ts";

export type Searchable = Pick<ToolData, "description" | "input" | "namespace"> & { readonly name: string };

export interface NamespaceState {
  readonly description?: string | undefined;
  readonly instructions?: string | undefined;
  /** Why it has no tools. */
  readonly problem?: string | undefined;
}

export const DEFAULT_HITS = 8;

const [K1, B] = [1.2, 0.75];
const [NAME_WEIGHT, NAMESPACE_WEIGHT] = [3, 0.5];
const STOP_WORDS = new Set(
  "a an and are as at be by did do does for from how i in into is it me my of on or that the this to what which who with".split(
    " ",
  ),
);

/** Tools' names come from a small vocabulary. Each word here is read as the first of its group. */
const USUAL_WORD = new Map(
  [
    "create make new",
    "delete remove erase",
    "search find lookup",
    "get fetch retrieve",
    "update modify change",
    "run execute exec evaluate",
    "directory folder dir",
    "repository repo",
  ].flatMap((group) => group.split(" ").map((word, _, [usual = word]) => [word, usual] as const)),
);

/** Waits for the namespaces that `wanted` picks, so that their tools are within reach. */
export async function readyNamespaces(
  scope: Scope,
  wanted: (name: string) => boolean = () => true,
): Promise<Map<string, NamespaceState>> {
  const states = [...scope.list(ToolNamespaces).values()]
    .filter(({ name }) => wanted(name))
    .map(async (entry) => {
      const namespace = await entry.load();
      const problem = await namespace.ready();
      return [
        entry.name,
        { description: namespace.description, instructions: namespace.instructions, problem },
      ] as const;
    });
  return new Map(await Promise.all(states));
}

function singular(word: string): string {
  if (word.length <= 3 || /(ss|us|is)$/.test(word)) return word;
  return word.replace(/ies$/, "y").replace(/(?<=ch|sh|ss|x|us)es$|s$/, "");
}

let segmenter: Intl.Segmenter | undefined;

/** Some scripts put no spaces between words. */
function segments(run: string): string[] {
  if (/^\w+$/.test(run)) return [run];
  return [...(segmenter ??= new Intl.Segmenter("en", { granularity: "word" })).segment(run)].map(
    ({ segment }) => segment,
  );
}

function termsOf(text: string): string[] {
  const spaced = text.normalize().replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ");
  return (spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [])
    .flatMap(segments)
    .filter((word) => !STOP_WORDS.has(word))
    .map(singular)
    .map((word) => USUAL_WORD.get(word) ?? word);
}

/** The names and descriptions of a tool's parameters. */
function parameterText({ properties }: JsonSchema): string {
  return Object.entries(isRecord(properties) ? properties : {})
    .map(([name, schema]) =>
      isRecord(schema) && typeof schema["description"] === "string" ? `${name} ${schema["description"]}` : name,
    )
    .join(" ");
}

const localName = ({ name }: Searchable): string => name.split("__").at(-1) ?? name;

interface Indexed {
  readonly name: ReadonlySet<string>;
  readonly counts: ReadonlyMap<string, number>;
  readonly length: number;
}

const indexed = new WeakMap<Searchable, Indexed>();

function indexOf(tool: Searchable): Indexed {
  const known = indexed.get(tool);
  if (known) return known;
  const body = termsOf(`${tool.description} ${parameterText(tool.input)}`);
  const counts = new Map<string, number>();
  for (const term of body) counts.set(term, (counts.get(term) ?? 0) + 1);
  const made = { name: new Set(termsOf(localName(tool))), counts, length: body.length };
  indexed.set(tool, made);
  return made;
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The tools that match, best first: BM25 on what a tool says of itself, with more weight on its name. */
export function rankTools<T extends Searchable>(
  query: string,
  tools: readonly T[],
  namespaces: ReadonlyMap<string, NamespaceState>,
): T[] {
  const groups = new Map(
    [...namespaces].map(([name, { description = "" }]) => [name, new Set(termsOf(`${name} ${description}`))]),
  );
  const documents = tools.map((tool) => ({ tool, ...indexOf(tool), group: groups.get(tool.namespace ?? "") }));
  const meanLength = sum(documents.map(({ length }) => length)) / documents.length || 1;
  const asked = new Set(termsOf(query));
  const terms = [...asked].map((term) => {
    const holders = documents.filter(
      ({ name, counts, group }) => name.has(term) || counts.has(term) || group?.has(term),
    ).length;
    return { term, idf: Math.log(1 + (documents.length - holders + 0.5) / (holders + 0.5)) };
  });
  const typed = query.trim().toLowerCase();

  return documents
    .map(({ tool, name, counts, length, group }) => {
      const scores = terms.map(({ term, idf }) => {
        const count = counts.get(term) ?? 0;
        const body = (count * (K1 + 1)) / (count + K1 * (1 - B + (B * length) / meanLength));
        return idf * (body + (name.has(term) ? NAME_WEIGHT : 0) + (group?.has(term) ? NAMESPACE_WEIGHT : 0));
      });
      const isNamed = name.size > 0 && [...name].every((term) => asked.has(term));
      return {
        tool,
        exact: Number(typed === tool.name.toLowerCase() || typed === localName(tool).toLowerCase()),
        covered: scores.filter((score) => score > 0).length,
        score: sum(scores) + (isNamed ? sum(terms.map(({ idf }) => idf)) : 0),
      };
    })
    .filter(({ exact, score }) => exact > 0 || score > 0)
    .toSorted((a, b) => b.exact - a.exact || b.covered - a.covered || b.score - a.score)
    .map(({ tool }) => tool);
}
