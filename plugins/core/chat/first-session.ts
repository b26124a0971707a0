import { codeOf, type Scope } from "tenon/plugin-api";
import type { ChatOptions } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { Onboarding } from "tenon/plugin-api/onboarding";
import type { SessionChat } from "./chat.ts";

/** Opens what the command line asks for, and sets up a model first if there is none. */
export async function openFirstSession(chat: SessionChat, root: Scope, options: ChatOptions): Promise<void> {
  const open = (): Promise<void> => chat.open({ target: { kind: "requested" } });
  const namesModel = ["model", "models", "base-url"].some((flag) => root.use(Args).has(flag));
  if (namesModel || options.onboarding === false || !root.has(Onboarding)) return open();

  const onboarding = await root.load(Onboarding);
  async function setUp(): Promise<boolean> {
    chat.settings = await onboarding.run(root, options.ui);
    return chat.settings !== undefined;
  }
  if (onboarding.isDue()) return setUp().then(open);
  return open().catch(async (error: unknown) => {
    if (codeOf(error) === "no_model" && (await setUp())) return open();
    throw error;
  });
}
