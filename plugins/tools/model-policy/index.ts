import { definePlugin, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { fullName, hiddenBy } from "tenon/plugin-api/kit/model-names";
import { changeWhereSaved } from "tenon/plugin-api/kit/saved-settings";
import { Models, type ModelPolicy } from "tenon/plugin-api/models";
import { defineTool, Tools, type ToolContext } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";

type Change = "deny" | "allow" | "remove";

const tool = defineTool({
  description: "List or change which models may be used. Only when the user asks.",
  input: {
    type: "object",
    properties: {
      action: { enum: ["list", "deny", "allow", "remove"], type: "string" },
      pattern: { type: "string", description: "A glob on provider/id." },
    },
    required: ["action"],
  },
  // Tightening needs no approval, and for anything else the tool asks by itself, whatever the flags say.
  effects: () => [],
  async run({ action, pattern }, context) {
    const models = context.scope.use(Models);
    if (action !== "list") await change(action, pattern?.trim() ?? "", context);
    return { text: JSON.stringify(models.policy) };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "model_policy", tool);
});

function applied(policy: ModelPolicy, action: Change, pattern: string): ModelPolicy {
  if (action !== "remove") return { ...policy, [action]: [...new Set([...policy[action], pattern])] };
  return {
    allow: policy.allow.filter((glob) => glob !== pattern),
    deny: policy.deny.filter((glob) => glob !== pattern),
  };
}

async function change(action: Change, pattern: string, { scope, signal }: ToolContext): Promise<void> {
  const models = scope.use(Models);
  const { allow, deny } = models.policy;
  if (pattern === "") throw new Error(`${action} needs a pattern.`);
  if (action === "remove" && ![...allow, ...deny].includes(pattern))
    throw new Error(`The policy has no "${pattern}": ${JSON.stringify(models.policy)}`);
  const running = scope.use(Session).model;
  if (hiddenBy(applied(models.policy, action, pattern), running)) {
    throw new Error(`That would rule out ${fullName(running)}, which is running. The user must change model first.`);
  }
  // The first allow pattern makes the list exclusive. Each later one widens it.
  if (action === "remove" || (action === "allow" && allow.length > 0))
    await askUser(`${action} ${pattern}`, scope, signal);

  if (action === "remove") {
    for (const list of ["allow", "deny"])
      await changeWhereSaved(scope, `modelPolicy.${list}`, (globs) =>
        (globs as string[]).filter((glob) => glob !== pattern),
      );
  } else {
    await scope
      .use(Settings)
      .save("user", `modelPolicy.${action}`, (globs = []) => [...new Set([...(globs as string[]), pattern])]);
  }
  models.policy = applied(models.policy, action, pattern);
}

async function askUser(detail: string, scope: Scope, signal: AbortSignal): Promise<void> {
  if (!scope.has(Ui))
    throw new Error(
      "Only the user can loosen the policy, and nobody is here to ask. They can edit modelPolicy in the settings.",
    );
  const answer = await (
    await scope.load(Ui)
  ).select({ title: "Loosen the model policy?", detail, options: ["Allow", "Refuse"], signal });
  if (answer !== "Allow") throw new Error("The user did not allow that change.");
}
