import { TenonError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Models } from "tenon/plugin-api/models";
import { Apis } from "tenon/plugin-api/providers";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import { listOf } from "./results.ts";

const SYSTEM =
  "Search the web for the user's query, then report briefly what the sources say. Keep names, versions, dates and code exact.";

/** A request of its own, which holds the query and nothing of the conversation. */
export async function searchHosted(query: string, { scope, signal }: ToolContext): Promise<ToolOutput> {
  const session = scope.use(Session);
  const { model } = session;
  const api = await scope.list(Apis).get(model.api)?.load();
  if (!api?.searches) {
    throw new TenonError(`${model.provider} has no web search of its own in the ${model.api} format.`, {
      code: "search_failed",
      remedy: "The user can set webSearch.engine to searxng or brave.",
    });
  }
  const {
    message,
    error,
    sources = [],
  } = await (
    await scope.load(Models)
  ).complete({
    model: { ...model, toolProtocol: "native" },
    scope,
    signal,
    webSearch: true,
    system: SYSTEM,
    tools: [],
    messages: [{ role: "user", content: [{ type: "text", text: query }], timestamp: Date.now() }],
  });
  session.append({ type: "custom", customType: "side_request", data: { ...message, content: [] } });
  signal.throwIfAborted();
  if (error) throw error;
  // A citation splits a sentence into blocks.
  const answer = message.content.map((block) => (block.type === "text" ? block.text : "")).join("");
  const listed = listOf(sources);
  return {
    text: `${answer}\n\n${listed ? `Sources:\n${listed}` : "No source was found, so this is the model's own word."}`,
  };
}
