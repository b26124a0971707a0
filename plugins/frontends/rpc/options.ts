// The commands that choose the model and change settings. Nothing here is saved.
import { defineSetting, Settings } from "tenon/plugin-api";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { valueAt } from "tenon/plugin-api/kit/records";
import { clampLevel, levelsOf } from "tenon/plugin-api/kit/thinking";
import { Models } from "tenon/plugin-api/models";
import { Slash } from "tenon/plugin-api/slash";
import type { Connection, Handlers } from "./connection.ts";

const Retry = defineSetting<{ readonly maxRetries: number }>("retry");

const slash = ({ scope, session }: Connection, line: string): Promise<unknown> =>
  scope.use(Slash).run(line, { scope, signal: session.closing });

export const options = {
  async set_model(connection, { provider, modelId }) {
    await slash(connection, `/model ${provider}/${modelId}`);
    return connection.session.model;
  },
  async cycle_model(connection) {
    const before = connection.session.model;
    await slash(connection, "/model next");
    const { model } = connection.session;
    return model === before ? null : { model, thinkingLevel: model.thinkingLevel, isScoped: true };
  },
  async get_available_models({ scope, session }) {
    const all = [session.model, ...(await scope.use(Models).available(scope))];
    return { models: [...new Map(all.map((model) => [fullName(model), model])).values()] };
  },
  set_thinking_level({ session }, { level }) {
    session.model = { ...session.model, thinkingLevel: clampLevel(level, session.model) };
  },
  async cycle_thinking_level(connection) {
    if (levelsOf(connection.session.model).length === 1) return null;
    await slash(connection, "/effort next");
    return { level: connection.session.model.thinkingLevel };
  },
  get_available_thinking_levels: ({ session }) => ({ levels: levelsOf(session.model) }),
  set_steering_mode: (connection, { mode }) => connection.configure({ steeringMode: mode }),
  set_follow_up_mode: (connection, { mode }) => connection.configure({ followUpMode: mode }),
  set_auto_compaction: (connection, { enabled }) => connection.configure({ compaction: { enabled } }),
  set_auto_retry(connection, { enabled }) {
    const settings = connection.scope.use(Settings);
    const fallback = valueAt(settings.schemas(), ["retry", "properties", "maxRetries", "default"]);
    const usual = settings.layersOf(Retry).findLast(({ value }) => value.maxRetries > 0)?.value.maxRetries ?? fallback;
    return connection.configure({ retry: { maxRetries: enabled ? usual : 0 } });
  },
  set_session_name({ session }, { name }) {
    session.log.name = name;
    session.emit({ type: "session_info_changed", name: session.log.name });
  },
} satisfies Partial<Handlers>;
