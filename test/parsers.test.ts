// Whatever text one of tenon's own parsers gets, it gives a value or an error that is meant for the user.
import { Readable } from "node:stream";
import fc from "fast-check";
import { TenonError } from "tenon/plugin-api";
import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { FrontMatter } from "tenon/plugin-api/kit/front-matter";
import { matchExpression } from "tenon/plugin-api/kit/full-text";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { among } from "tenon/plugin-api/kit/name-patterns";
import { proxyFor } from "tenon/plugin-api/kit/proxies";
import { printable } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import { parseBound } from "tenon/plugin-api/kit/time-range";
import { maskingIn } from "tenon/plugin-api/kit/verify-command";
import { describe, expect, test } from "vitest";
import { checkFlags, parseArgs } from "../cli/argv.ts";
import { parseSettings } from "../kernel/settings/formats.ts";
import { fromJsonl } from "../plugins/commands/session-files/jsonl.ts";
import { conform } from "../plugins/frontends/headless/output-schema.ts";
import { readStreamJson } from "../plugins/frontends/headless/stream-json.ts";
import { Dispatcher } from "../plugins/frontends/rpc/dispatch.ts";
import { InputDecoder } from "../plugins/frontends/tui/terminal/input.ts";
import { canonicalKey } from "../plugins/frontends/tui/terminal/keys.ts";
import { parseSource as parseScript, titleOf } from "../plugins/integrations/codemode/source.ts";
import { ReplyParser } from "../plugins/providers/text-tools/parser.ts";
import { identityOf, parseSource } from "../plugins/resources/packages/source.ts";
import { expand } from "../plugins/resources/prompt-templates/expand.ts";
import { covers, parseRule, rulesFor } from "../plugins/safety/permissions/rules.ts";
import { outlineOf } from "../plugins/safety/permissions/shell/outline.ts";
import { nextTime } from "../plugins/work/background/timing.ts";
import { goalItems } from "../plugins/work/tasks/machine/goal-items.ts";

const FLAGS = new Map(
  Object.entries({
    on: { type: "boolean", short: "o" },
    n: { type: "number" },
    list: { type: "list" },
    maybe: { type: "string", optionalValue: true, choices: ["a"] },
  }),
);
const JSON_BITS = ["[", '{"a":', "]", "}", ",", '"', "\\", "1", "null", '"__proto__":'];
const SHELL_BITS = ["(", "$(", "{ ", "a|", "a&&", "eval ", "sudo ", "if a; then ", '"${a:-', "$((", "[[ ! ", "cd a;"];
const SHELL_ENDS = [")", "}", "'", '"', "`", "<<E\n", "sh -c ", "git -c ", "find -exec ", "xargs ", ">", "\\", "a="];
const HEADER = '{"type":"session","version":3,"id":"s"}\n';
const ENTRY = '{"id":"a","parentId":null,"timestamp":"2027-01-01","type":';

interface Parser {
  readonly parse: (text: string) => unknown;
  /** What its texts are made of. Some are tried in long runs, after each of `starts`. */
  readonly bits: string[];
  readonly starts?: string[];
  /** Its callers put the file or the tool before the message of a plain `Error`. */
  readonly isWrapped?: true;
}

const PARSERS: Record<string, Parser> = {
  argv: {
    parse: (text) => checkFlags(parseArgs(text.split(" ", 2000), FLAGS), FLAGS),
    bits: ["--on ", "-o", "--n ", "--list=", "--maybe ", "-- ", "-", "=", ",", "1e9", "--__proto__", "."],
  },
  "JSON with comments": { parse: (text) => parseJsonc(text, "f"), bits: [...JSON_BITS, "//", "/*"] },
  YAML: {
    parse: (text) => JSON.stringify(parseSettings("f.yaml", text.slice(0, 6000))),
    bits: ["[", "- ", "a: ", "? ", "{", "]", "&a ", "*a ", "!", "!!set ", "|\n", "---\n", "<<: ", '"', "\t", "%"],
  },
  "front matter": {
    parse(text) {
      const matter = new FrontMatter(`---\n${text}\n---\n`);
      return [matter.text("a"), matter.list("a"), matter.lines("a"), matter.flag("a")];
    },
    bits: ["#", "(", "[", "a:", ")", "]", "- ", '"', "'", "|\n", "*b", ",", "---"],
    starts: ["a: "],
    isWrapped: true,
  },
  "permission rules": {
    parse(text) {
      const rule = parseRule(text.includes("(") ? `${text})` : text);
      return [rulesFor([rule], "a".repeat(60)), covers(rule, "a".repeat(200))];
    },
    bits: ["*a", "*", ")", "(", ":", "\\", "bash(", "net(", ",", "-", "mcp__", ":unstated"],
    starts: ["", "bash(", "net("],
  },
  "tool patterns": { parse: (text) => among([text], `${"a".repeat(60)}!`), bits: ["*a", "*", "mcp__", "\\", "(", "-"] },
  "shell commands": { parse: outlineOf, bits: [...SHELL_BITS, ...SHELL_ENDS] },
  checks: { parse: maskingIn, bits: [...SHELL_BITS, ...SHELL_ENDS, "-c "] },
  "text tool calls": {
    parse(text) {
      const parser = new ReplyParser({ text() {}, thinking() {}, toolCall: () => ({ append() {} }) });
      parser.write(text);
      parser.end();
    },
    bits: ["<tool_call>", "</tool_call>", "<", '{"name":"a","args":', '"name"', "<think>", ...JSON_BITS],
    starts: ["", "<tool_call>"],
  },
  "stream-json": {
    parse: (text) => readStreamJson(Readable.from([Buffer.from(text)]), new AbortController().signal),
    bits: ['"a"\n', '{"type":"user","content":', '{"type":"prompt"}', ...JSON_BITS],
  },
  "RPC lines": {
    async parse(text) {
      const connection = Promise.resolve({ chat: { interrupt() {}, close() {} } });
      const dispatcher = new Dispatcher(connection, { respond: JSON.stringify }, { answer() {} });
      dispatcher.accept(text);
      await dispatcher.finish();
    },
    bits: ['{"type":"constructor"', '{"id":', ',"id":', ...JSON_BITS],
  },
  "session files": {
    parse: (text) => fromJsonl(text, { file: "f", validate: () => [], warn() {} }),
    bits: [
      HEADER,
      `${ENTRY}"message"}\n`,
      `${ENTRY}"compaction"}\n`,
      `${ENTRY}`,
      '{"type":"session","id":"s","version":{"toString":1}}\n',
      '{"type":"session","id":"s","timestamp":{"toString":1}}\n',
      ...JSON_BITS,
    ],
    starts: [HEADER],
  },
  "structured answers": {
    parse: (text) => conform(text, { validate: () => [] }, async () => text),
    bits: ["```", "json", ...JSON_BITS],
    starts: ["```"],
  },
  "key names": { parse: canonicalKey, bits: ["ctrl+", "+", "esc", "constructor", "F1"] },
  "terminal input": {
    parse: (text) => new InputDecoder(() => {}).write(text),
    bits: ["\x1b", "\x1b[", "\x1b]1", "\x1b[200~", "\x1b[201~", "99999999999", ";", "u", "~", "<", "M", "\x07"],
  },
  "terminal output": { parse: printable, bits: ["\x1b[", "\x1b]", ";", "1", "\x9b", "\x07"], starts: ["", "\x1b]"] },
  templates: { parse: (text) => expand(text, "a b"), bits: ["${1:-", "${@:", "$1", "$@", "1", ":", "}"] },
  "template arguments": { parse: (text) => expand("$1 ${@:2}", text), bits: ['"a ', "' ", '"', "'", "$1"] },
  "package sources": {
    parse: (text) => identityOf(parseSource(text, "/base")),
    bits: ["a@", "/", "@", "#", ":", "npm:", "git:", "https://", "github:", "~", ".tgz", "file://", "%"],
    starts: ["git:", "npm:", "https://"],
  },
  times: {
    parse: (text) => localTime(parseBound(text, "until")),
    bits: ["9", "999999", ".", "y", "d", "2027-01-31", "2027-02-31", "T", "09:00", "Z"],
  },
  schedules: {
    parse: (schedule) => new Date(nextTime({ schedule, timezone: "UTC" }, 0) ?? 0).toISOString(),
    bits: ["* ", "1,", "/", "-", "0 ", "31 2 ", "@every ", "999999", "y", "L", "#"],
  },
  "codemode's header": {
    parse: (text) => [titleOf(text), parseScript(text)],
    bits: ["//\n", "\n```", "// @options:", "```js\n", '{"timeout_ms":', ...JSON_BITS],
    starts: ["", "//", "```js\n"],
    isWrapped: true,
  },
  goals: { parse: goalItems, bits: ["A. ", "(1) a (2) b. ", "- a\n", "`", "```\n", "。", "①", ")"] },
  searches: { parse: matchExpression, bits: ['"', "*", "a ", "語", "-"] },
  attachments: { parse: withoutAttachments, bits: ['<file path="a">\n', '<file path="a" />\n', "\n</file>\n", '"'] },
  NO_PROXY: {
    parse: (list) => proxyFor(new URL("http://10.0.0.1"), { get() {} }, { HTTP_PROXY: "p", NO_PROXY: list }),
    bits: [":1", "10.0.0.0", "/", "8", "999", "::", "[", "]", ",", "*", "."],
  },
};

async function faultOf({ parse, isWrapped }: Parser, text: string): Promise<string | undefined> {
  try {
    await parse(text);
  } catch (error) {
    if (!(error instanceof TenonError || (isWrapped && error.constructor === Error)))
      return `${JSON.stringify(text.slice(0, 60))}: ${String(error).slice(0, 100)}`;
  }
  return undefined;
}

describe.each(Object.entries(PARSERS))("%s", (_, parser) => {
  const bits = [...parser.bits, " ", "\n", "a"];

  test("any text", async () => {
    const bit = fc.oneof(
      { arbitrary: fc.constantFrom(...bits), weight: 9 },
      fc.string({ unit: "binary", maxLength: 2 }),
    );
    const texts = fc.tuple(fc.constantFrom("", ...(parser.starts ?? [])), fc.array(bit, { maxLength: 12 }));
    const property = fc.asyncProperty(texts, async ([start, rest]) => {
      expect(await faultOf(parser, start + rest.join(""))).toBeUndefined();
    });
    await fc.assert(property, { seed: 13, numRuns: 300 });
  });

  // A parser that calls itself for each bit runs out of stack here, and one that backtracks never ends.
  test("long runs and deep nests", async () => {
    const runs = (parser.starts ?? [""]).flatMap((start) =>
      bits.map((bit) => `${start}${bit.repeat(40_000 / bit.length)}!`),
    );
    const nest = "[".repeat(20_000) + "]".repeat(20_000);
    const nests = [nest, `{"id":${nest}}`, `<tool_call>{"name":"a","args":{"a":${nest}}}</tool_call>`];
    const faults = [];
    for (const text of [...runs, ...nests]) faults.push(await faultOf(parser, text));
    expect(faults.filter(Boolean)).toEqual([]);
  });
});
