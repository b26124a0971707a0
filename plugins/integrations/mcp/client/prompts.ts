import { UsageError } from "tenon/plugin-api";
import { valueAt } from "tenon/plugin-api/kit/records";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { Connection } from "../connection.ts";
import type { ListedPrompt } from "../listing.ts";
import { blockOf, textBlock } from "./content.ts";

const WORD = /(?:([\w.-]+)=)?(?:"([^"]*)"|'([^']*)'(?!\S)|(\S+))/g;

/** Takes `name=value`, or values in order. Quotes keep words together, and the last argument takes the rest. */
function valuesOf(line: string, names: readonly string[]): Map<string, string> {
  const values = new Map<string, string>();
  const loose: string[] = [];
  for (const [whole, name, double, single, bare] of line.matchAll(WORD)) {
    const value = double ?? single ?? bare ?? "";
    if (name !== undefined && names.includes(name)) values.set(name, value);
    else loose.push(name === undefined ? value : whole);
  }
  const free = names.filter((name) => !values.has(name));
  for (const name of free)
    if (loose.length > 0) values.set(name, loose.splice(0, name === free.at(-1) ? Infinity : 1).join(" "));
  if (loose.length > 0)
    throw new UsageError(`This prompt has no argument left for "${loose.join(" ")}".`, { code: "bad_arguments" });
  return values;
}

export async function getPrompt(
  prompt: ListedPrompt,
  line: string,
  connection: Connection,
  context: SlashContext,
): Promise<SlashResult> {
  const { scope, signal } = context;
  const wanted = prompt.arguments ?? [];
  const values = valuesOf(
    line,
    wanted.map(({ name }) => name),
  );
  for (const { name } of wanted.filter((one) => one.required && !values.has(one.name))) {
    if (!scope.has(Ui)) throw new UsageError(`This prompt needs ${name}=<value>.`, { code: "bad_arguments" });
    const value = await scope.use(Ui).input({ title: name, signal });
    if (value === undefined) return {};
    values.set(name, value);
  }
  const params = { name: prompt.name, arguments: Object.fromEntries(values) };
  const messages: unknown[] = [(await connection.request("prompts/get", params, context))["messages"] ?? []].flat();
  const hasTurns = messages.some((message) => valueAt(message, ["role"]) === "assistant");
  const blocks = messages.map(async (message) => [
    ...(hasTurns ? [textBlock(valueAt(message, ["role"]) === "assistant" ? "Assistant:" : "User:")] : []),
    await blockOf(valueAt(message, ["content"]), scope),
  ]);
  return { prompt: (await Promise.all(blocks)).flat() };
}
