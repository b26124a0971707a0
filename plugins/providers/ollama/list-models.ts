import type { ListResponse, ShowRequest, ShowResponse } from "ollama";
import { defineSetting, Settings } from "tenon/plugin-api";
import { valueAt } from "tenon/plugin-api/kit/records";
import type { ModelInfo, ModelTraits } from "tenon/plugin-api/models";
import type { Endpoint } from "tenon/plugin-api/providers";
import { callServer } from "./server.ts";

const LargestWindow = defineSetting<number>("ollamaContextWindow");

type Shown = Partial<ShowResponse>;

const ON_OR_OFF: ModelTraits = { thinkingLevelMap: { minimal: null, low: null, high: null } };
/** gpt-oss takes a level, and cannot stop thinking. */
const BY_LEVEL: ModelTraits = { thinkingLevelMap: { off: null, minimal: null }, compat: { thinkingEffort: true } };

/** Models that can call tools come first. The server itself takes `name` to mean `name:latest`. */
export async function listModels(endpoint: Endpoint, wanted?: string): Promise<ModelInfo[]> {
  const ask = async (route: string, request?: ShowRequest): Promise<unknown> =>
    JSON.parse(await (await callServer(endpoint, route, request && JSON.stringify(request))).text());
  const largest = endpoint.scope.use(Settings).get(LargestWindow);
  const ids = wanted === undefined ? ((await ask("tags")) as ListResponse).models.map(({ name }) => name) : [wanted];

  const described = ids.map(async (id): Promise<ModelInfo[]> => {
    // A model that the server is slow to describe must still get a window that fits in memory.
    const shown = (await ask("show", { model: id }).catch(() => ({}))) as Shown;
    if (shown.capabilities?.includes("completion") === false) return [];
    return [{ id, contextWindow: windowOf(shown, largest), ...abilitiesOf(shown) }];
  });
  const lacksTools = ({ toolProtocol }: ModelInfo): number => Number(toolProtocol !== "native");
  return (await Promise.all(described)).flat().toSorted((a, b) => lacksTools(a) - lacksTools(b));
}

/** The server never goes past the model's own window, whatever it is asked for. */
function windowOf({ model_info: info, parameters = "" }: Shown, largest: number): number {
  const own = Number(valueAt(info, [`${String(valueAt(info, ["general.architecture"]))}.context_length`]));
  const inModelfile = Number(/^num_ctx\s+(\S+)/m.exec(parameters)?.[1]);
  return Math.min(own > 0 ? own : Infinity, inModelfile > 0 ? inModelfile : largest);
}

function abilitiesOf({ capabilities, details }: Shown): ModelTraits {
  if (!capabilities) return {};
  const reasoning = capabilities.includes("thinking");
  return {
    input: capabilities.includes("vision") ? ["text", "image"] : ["text"],
    toolProtocol: capabilities.includes("tools") ? "native" : "text",
    reasoning,
    ...(reasoning && (/^gpt-?oss$/.test(details?.family ?? "") ? BY_LEVEL : ON_OR_OFF)),
  };
}
