import { definePlugin } from "tenon/plugin-api";
import { ToolProtocols, type Api, type ReplyWriter } from "tenon/plugin-api/providers";
import { ReplyParser } from "./parser.ts";
import { asText, describeTools } from "./replay.ts";

export default definePlugin((ctx) => {
  ctx.contribute(ToolProtocols, "text", withTextTools);
});

function withTextTools(api: Api): Api {
  return {
    async stream(request, reply) {
      const system = [request.system, describeTools(request.tools)].filter(Boolean).join("\n\n");
      const parser = new ReplyParser(reply);
      // `prefixChangedAt` counts messages that are now merged, and no signature is replayed for it to protect.
      const finish = await api.stream(
        { ...request, system, tools: [], messages: asText(request.messages), prefixChangedAt: undefined },
        divertText(reply, parser),
      );
      parser.end();
      return finish;
    },
  };
}

function divertText(reply: ReplyWriter, parser: ReplyParser): ReplyWriter {
  return {
    text(delta) {
      if (delta !== "") reply.progress();
      parser.write(delta);
    },
    thinking: (delta, signature) => reply.thinking(delta, signature),
    redactedThinking: (data) => reply.redactedThinking(data),
    endBlock: () => reply.endBlock(),
    toolCall: (id, name, signature) => reply.toolCall(id, name, signature),
    searched: (sources, fee) => reply.searched(sources, fee),
    progress: () => reply.progress(),
    usage: (counts) => reply.usage(counts),
  };
}
