import type { Session } from "tenon/plugin-api/agent";
import type { SelectOptions } from "tenon/plugin-api/models";
import type { Entry } from "tenon/plugin-api/sessions";

/** The model and thinking level that the log last recorded. */
export function loggedModel(entries: readonly Entry[]): SelectOptions["previous"] {
  const model = entries.findLast((entry) => entry.type === "model_change");
  const level = entries.findLast((entry) => entry.type === "thinking_level_change");
  return (
    model && {
      provider: model.provider,
      modelId: model.modelId,
      origin: model.origin,
      imported: model.imported,
      thinkingLevel: level?.thinkingLevel,
    }
  );
}

/** Logs whatever differs between the session's model and the last one logged. */
export function recordModel(session: Session): void {
  const { provider, id: modelId, baseUrl, reasoning, thinkingLevel } = session.model;
  const { origin } = new URL(baseUrl);
  const last = loggedModel(session.log.entries);
  if (last?.provider !== provider || last.modelId !== modelId || last.origin !== origin)
    session.append({ type: "model_change", provider, modelId, origin });
  if (thinkingLevel === (last?.thinkingLevel ?? (reasoning ? undefined : "off"))) return;
  session.append({ type: "thinking_level_change", thinkingLevel });
  session.emit({ type: "thinking_level_changed", level: thinkingLevel });
}
