import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";

export interface Source {
  readonly code: string;
  readonly maxOutputTokens: number;
  readonly timeoutMs: number | undefined;
}

const OPTIONS = /^[ \t]*\/\/[ \t]*@options:(.*)$/gm;
const FENCED = /^```(?:js|javascript)?[ \t]*\r?\n([^]*)\n```\s*$/;
const FORM = 'Write it as // @options: {"max_output_tokens": 2000, "timeout_ms": 60000}';

/** The comment lines that a script starts with. */
export const LEADING_COMMENTS = /^(?:\/\/.*\n)*/;

/** What a script says of itself in its first comment. */
export const titleOf = (code: string): string | undefined =>
  /^\/\/(?!\s*@options)(.*)/m.exec(LEADING_COMMENTS.exec(code)?.[0] ?? "")?.[1];

const isCount = (value: unknown): value is number =>
  Number.isInteger(value) && Number(value) > 0 && Number(value) < 2 ** 31;

/** Throws for a faulty options line. */
export function parseSource(given: string): Source {
  const text = given.trimStart();
  const code = FENCED.exec(text)?.[1] ?? text;
  const lines = [...code.matchAll(OPTIONS)];
  if (lines.some(({ index }) => index > 0)) throw new Error("@options must be on the script's first line.");
  const options = tryParseJson(lines[0]?.[1] ?? "{}");
  if (!isRecord(options)) throw new Error(`@options is not a JSON object. ${FORM}`);
  const { max_output_tokens: maxOutputTokens = 10_000, timeout_ms: timeoutMs, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new Error(`There is no option "${unknown}". ${FORM}`);
  if (!isCount(maxOutputTokens) || !(timeoutMs === undefined || isCount(timeoutMs)))
    throw new Error(`@options takes whole numbers from 1 to 2147483647. ${FORM}`);
  return { code, maxOutputTokens, timeoutMs };
}
