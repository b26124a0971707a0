// A server's questions to the user.
import type { ElicitRequest, ElicitRequestFormParams, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { Schemas } from "tenon/plugin-api";
import { offerBrowser } from "tenon/plugin-api/kit/browser-sign-in";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import { Ui } from "tenon/plugin-api/ui";
import type { Caller } from "./contract.ts";

type Form = ElicitRequestFormParams["requestedSchema"];
type Field = Form["properties"][string];
type Content = NonNullable<ElicitResult["content"]>;
type Value = Content[string];

const [SEND, EDIT, OPEN, DECLINE, SKIP] = ["Send", "Fill in", "Open", "Decline", "Leave out"];
const DISMISSED = Symbol("dismissed");

/** The values that a field allows, by their labels. */
function choicesOf(field: object): Map<string, Value> | undefined {
  const {
    type,
    enum: values,
    enumNames,
    oneOf,
    anyOf,
    items,
  } = field as {
    type?: string;
    enum?: string[];
    enumNames?: string[];
    oneOf?: { const: string; title: string }[];
    anyOf?: { const: string; title: string }[];
    items?: object;
  };
  if (type === "boolean")
    return new Map([
      ["Yes", true],
      ["No", false],
    ]);
  if (items) return choicesOf(items);
  if (values) return new Map(values.map((value, index) => [enumNames?.[index] ?? value, value]));
  const titled = oneOf ?? anyOf;
  return titled && new Map(titled.map((option) => [option.title, option.const]));
}

async function askField(
  key: string,
  form: Form,
  field: Field,
  now: Value | undefined,
  { scope, signal }: Caller,
): Promise<Value | undefined | typeof DISMISSED> {
  const [ui, choices, isRequired] = [scope.use(Ui), choicesOf(field), form.required?.includes(key)];
  const label = [field.title ?? key, field.description].filter(Boolean).join(": ");
  if (choices && field.type !== "array") {
    const answer = await ui.select({
      title: label,
      options: [...choices.keys(), ...(isRequired ? [] : [SKIP])],
      signal,
    });
    return answer === undefined ? DISMISSED : choices.get(answer);
  }
  const validate = await scope.use(Schemas).validator(field);
  const hint = choices ? ` (any of ${[...choices.keys()].join(", ")})` : "";
  for (let [initial, problem] = [[now ?? []].flat().join(", "), ""]; ;) {
    const typed = await ui.input({ title: `${problem}${label}${hint}`, initial, signal });
    if (typed === undefined) return DISMISSED;
    if (typed.trim() === "" && !isRequired) return undefined;
    const words = typed
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean);
    const value = choices
      ? words.map((word) => choices.get(word) ?? word)
      : field.type === "string"
        ? typed
        : (tryParseJson(typed) ?? typed);
    const [wrong] = validate(value, "It");
    if (wrong === undefined) return value as Value;
    [initial, problem] = [typed, `${wrong}. `];
  }
}

/** Nothing is sent until the user has seen all of it. */
async function fillIn(
  { message, requestedSchema: form }: ElicitRequestFormParams,
  title: string,
  caller: Caller,
): Promise<ElicitResult> {
  const fields = Object.entries(form.properties);
  const content: Content = Object.fromEntries(
    fields.flatMap(([key, field]) => (field.default === undefined ? [] : [[key, field.default]])),
  );
  for (;;) {
    const isComplete = (form.required ?? []).every((key) => key in content);
    const rows = fields.map(([key, field]) => [field.title ?? key, [content[key] ?? []].flat().join(", ")]);
    const options = [...(isComplete ? [SEND] : []), ...(fields.length > 0 ? [EDIT] : []), DECLINE];
    const view = { type: "group", children: [message, { type: "table", rows }] } as const;
    const answer = await caller.scope.use(Ui).select({ title, view, options, signal: caller.signal });
    if (answer === SEND) return { action: "accept", content };
    if (answer !== EDIT) return { action: answer === DECLINE ? "decline" : "cancel" };
    for (const [key, field] of fields) {
      const value = await askField(key, form, field, content[key], caller);
      if (value === DISMISSED) break;
      if (value === undefined) delete content[key];
      else content[key] = value;
    }
  }
}

/** With nobody to ask, the question is cancelled: `--yes` does not speak for the user to a server. */
export async function elicit(
  params: ElicitRequest["params"],
  server: string,
  caller: Caller | undefined,
): Promise<ElicitResult> {
  if (!caller?.scope.has(Ui)) return { action: "cancel" };
  const title = `The MCP server ${server} asks`;
  if (params.mode !== "url") return fillIn(params, title, caller);
  const url = URL.parse(params.url);
  if (!url || !/^https?:$/.test(url.protocol)) return { action: "decline" };
  const question = {
    title,
    view: params.message,
    detail: `It wants you to open ${url.href}`,
    options: [OPEN, DECLINE],
  };
  const answer = await caller.scope.use(Ui).select({ ...question, signal: caller.signal });
  if (answer !== OPEN) return { action: answer === DECLINE ? "decline" : "cancel" };
  offerBrowser(url.href, caller.scope);
  return { action: "accept" };
}
