import { UsageError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { fullName, shortCount } from "tenon/plugin-api/kit/model-names";
import { Models } from "tenon/plugin-api/models";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";

const SOURCES = "A GGUF file, or a Hugging Face name as user/repository[:quant]";

export const llama: SlashCommand = {
  async run(args, { scope, signal }) {
    const ui = scope.has(Ui) ? scope.use(Ui) : undefined;
    if (!args && !ui) throw new UsageError("/llama needs a model.", { code: "bad_arguments", remedy: `${SOURCES}.` });
    const source = args || (await ui?.input({ title: SOURCES, signal }))?.trim();
    if (!source) return undefined;
    ui?.place("above", "llama", { type: "text", tone: "muted", text: `Loading ${source}` });
    const loading = (await scope.load(Models)).select(scope, { choice: { model: `local/${source}` } });
    const model = await unlessAbandoned(loading, signal, 0).finally(() => ui?.place("above", "llama", undefined));
    scope.use(Session).model = model;
    return { view: `Model: ${fullName(model)}, with a window of ${shortCount(model.contextWindow)} tokens` };
  },
};
