import type { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { textOf } from "tenon/plugin-api/kit/text";
import type { ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import { Executor } from "tenon/plugin-api/tools";

export const SHELL_NOTICE = "user_shell";

/** Runs `!command`, whose output the model gets with its next request, or `!!command`, which it never sees. */
export async function runShell(
  command: string,
  isPrivate: boolean,
  session: Session,
  interrupt: AbortSignal,
): Promise<ToolResultMessage | undefined> {
  const { scope } = session;
  // It is the user's own command, as in any other terminal, unless they asked for the sandbox by name.
  const access = scope.use(Args).has("sandbox") ? {} : { access: { unsandboxed: true } };
  const call: ToolCall = {
    type: "toolCall",
    id: `user_${randomHex(16)}`,
    name: "bash",
    arguments: { command, ...access },
  };
  const run = async (signal: AbortSignal): Promise<ToolResultMessage | undefined> => {
    const [result] = await scope.use(Executor).execute([call], { scope, signal, byUser: true });
    if (!result || result.details?.refused || isPrivate) return result;
    const content = `The user ran this command themselves:\n$ ${command}\n${textOf(result.content)}`;
    session.tell({ customType: SHELL_NOTICE, content, details: { command } });
    return result;
  };
  return session.busy ? run(interrupt) : session.exclusive((signal) => run(AbortSignal.any([signal, interrupt])));
}
