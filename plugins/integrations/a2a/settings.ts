import { defineSetting, Settings, UsageError, type Scope } from "tenon/plugin-api";

export const Own = defineSetting<{
  readonly name: string;
  readonly description: string;
  readonly url?: string;
  readonly answerSeconds: number;
}>("a2a");

export interface RemoteAgent {
  readonly url: string;
  readonly description?: string;
  readonly tokenEnv?: string | undefined;
  readonly timeoutSeconds?: number;
}

export const RemoteAgents = defineSetting<Readonly<Record<string, RemoteAgent>>>("a2aAgents");

export function agentNamed(name: string, scope: Scope): RemoteAgent {
  const agents = new Map(Object.entries(scope.use(Settings).get(RemoteAgents)));
  const agent = agents.get(name);
  if (agent) return agent;
  throw new UsageError(`There is no remote agent "${name}".`, {
    code: "unknown_agent",
    remedy:
      agents.size > 0 ? `Choose from ${[...agents.keys()].join(", ")}.` : "List it under a2aAgents in the settings.",
  });
}
