// An agent's session, when another door continues it.
import { carriedOptions, type Carried } from "tenon/plugin-api/kit/carried-flags";
import { valueAt } from "tenon/plugin-api/kit/records";
import type { LiveOptions } from "tenon/plugin-api/live";
import type { Store } from "./store.ts";
import { isAgentDoor } from "./supervisor.ts";

/** Spares every other session the look into the store. */
const AGENT_ID = /^[0-9a-f]{10}$/;

/** Without its allowances and caps. */
function limitsOf({ settings, ...rest }: Carried): Carried {
  const { tools, requireSandbox } = settings;
  const rules = ["mode", "deny", "ask"].map((name) => [name, valueAt(settings, ["permissions", name])]);
  const permissions = Object.fromEntries(rules.filter(([, value]) => value !== undefined));
  return {
    ...rest,
    settings: { permissions, ...(tools ? { tools } : {}), ...(requireSandbox ? { requireSandbox } : {}) },
  };
}

/** Whoever watches an agent and goes on typing when it has ended expects the same model, and the same limits. */
export async function withAgentLimits(options: LiveOptions, store: () => Promise<Store>): Promise<LiveOptions> {
  const id = options.target && "id" in options.target ? (options.target.id ?? "") : "";
  if (isAgentDoor(options.door) || !AGENT_ID.test(id)) return options;
  const [agent] = (await store()).agents.where("id = @id", { id });
  if (!agent) return options;
  const own = carriedOptions(limitsOf(agent.carried), id);
  return {
    ...options,
    ...own,
    settings: { ...options.settings, ...own.settings },
    async setUp(scope) {
      await own.setUp(scope);
      await options.setUp?.(scope);
    },
  };
}
