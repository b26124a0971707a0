import type { Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { isRecord } from "tenon/plugin-api/kit/records";
import { textOf } from "tenon/plugin-api/kit/text";
import { PromptSections } from "tenon/plugin-api/prompt";
import {
  Executor,
  ToolLimits,
  Tools,
  WantedTools,
  type Exposure,
  type Tool,
  type ToolOutput,
} from "tenon/plugin-api/tools";
import { createContext } from "./context.ts";
import type { Extension } from "./extension.ts";
import { blocksOf, type Fields, type PiResult, type PiTool } from "./shapes.ts";

const EXPOSURES: readonly Exposure[] = ["direct", "model-only", "deferred", "codemode"];

/** A call's id is unique only within its session. */
export const callKey = (id: string, scope: Scope): string => `${scope.use(Session).log.id} ${id}`;

export function outputOf({ content = [], details, isError }: PiResult): ToolOutput {
  const images = content.filter((block) => block.type === "image");
  return {
    text: textOf(content),
    isError,
    ...(images.length > 0 && { images }),
    ...(isRecord(details) && { details }),
  };
}

export const resultOf = ({ text, images = [], details, isError }: ToolOutput): PiResult => ({
  content: [...blocksOf(text), ...images],
  details,
  isError: isError ?? false,
});

/** It has no `effects`, since pi's tools state none. So each call needs approval. */
export function adaptTool(tool: PiTool, extension: Extension): Tool<Fields> {
  return {
    description: tool.description,
    // As JSON, a TypeBox schema loses its hidden markers.
    input: JSON.parse(JSON.stringify(tool.parameters)),
    defaultActive: tool.exposure === "hidden" ? false : tool.defaultActive,
    exposure: EXPOSURES.find((exposure) => exposure === tool.exposure),
    prepare: (raw) => tool.prepareArguments?.(raw) ?? raw,
    run: (input, call) =>
      extension.calls.during(call, async () => {
        const update = ({ content = [] }: PiResult): void => call.update(textOf(content));
        const result = await tool.execute(
          call.callId,
          input,
          call.signal,
          update,
          createContext(extension, call.scope),
        );
        if (result.terminate) extension.terminating.add(callKey(call.callId, call.scope));
        return outputOf(result);
      }),
  };
}

export function toolApi(extension: Extension): object {
  async function guidelines(scope: Scope): Promise<string> {
    return (await scope.use(Executor).declarations(scope))
      .flatMap(({ name }) => extension.tools.get(name) ?? [])
      .flatMap(({ name, promptSnippet, promptGuidelines = [] }) =>
        promptSnippet ? [`${name}: ${promptSnippet}`, ...promptGuidelines] : promptGuidelines,
      )
      .map((line) => `- ${line}`)
      .join("\n");
  }
  return {
    registerTool(tool: PiTool): void {
      for (const part of ["renderCall", "renderResult"] as const) if (tool[part]) extension.unsupported(part);
      extension.tools.set(tool.name, tool);
      extension.keep(`tool ${tool.name}`, (scope) => scope.contribute(Tools, tool.name, adaptTool(tool, extension)));
      extension.keep("guidelines", (scope) =>
        scope.contribute(PromptSections, `${extension.name}_tools`, { text: guidelines }),
      );
    },
    getActiveTools: () => [...extension.activeTools],
    getAllTools: () =>
      [...extension.scope.list(Tools).values()].map(({ name, data, plugin }) => ({
        name,
        description: data.description,
        parameters: data.input,
        sourceInfo: { source: plugin },
      })),
    /** It cannot bring back a tool that the user's flags or role exclude. */
    setActiveTools(names: readonly string[]): void {
      const known = extension.scope.list(Tools);
      const wanted = names.filter((name) => known.has(name));
      const allows = (name: string): boolean => wanted.includes(name) || !known.has(name);
      extension.activeTools = wanted;
      extension.keep("wanted", (scope) => scope.contribute(WantedTools, extension.path, wanted));
      extension.keep("limit", (scope) => scope.contribute(ToolLimits, extension.path, allows));
    },
  };
}
