import { AgentCard, Role } from "@a2a-js/sdk";
import { explain, TenonError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { NetworkError } from "tenon/plugin-api/http";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { cardAt, connect } from "./client/connect.ts";
import { exchange, outcomeOf } from "./client/exchange.ts";
import { newMessage } from "./protocol.ts";
import { agentNamed, type RemoteAgent } from "./settings.ts";

export { dispatch } from "./client/dispatch.ts";

function agentIn(scope: Scope): RemoteAgent {
  const args = scope.use(Args);
  const [word = ""] = [...args.positionals, ...args.literals];
  const agent = word.includes("://") ? { url: word } : agentNamed(word, scope);
  return { ...agent, tokenEnv: args.string("token-env") ?? agent.tokenEnv };
}

/** The SDK's errors are the remote agent's or the network's, and no fault of the command. */
function rethrow(error: unknown, scope: Scope): never {
  if (error instanceof TenonError) throw error;
  const remedy = error instanceof NetworkError ? error.remedy : undefined;
  throw new TenonError(oneLine(redacted(scope, explain(error)), 1000), { code: "a2a_failed", remedy, cause: error });
}

export async function discover(scope: Scope): Promise<void> {
  const card = await cardAt(agentIn(scope), scope, scope.use(Terminal).signal).catch((error: unknown) =>
    rethrow(error, scope),
  );
  const rows = [
    ["Name", `${card.name} ${card.version}`],
    ["About", card.description],
    ...card.supportedInterfaces.map((one) => ["Address", `${one.url} (${one.protocolBinding} ${one.protocolVersion})`]),
    ["Streams", card.capabilities?.streaming ? "yes" : "no"],
    ...card.skills.map(({ name, description }) => ["Skill", `${name}: ${description}`]),
  ];
  printReport(scope, AgentCard.toJSON(card), columns(rows.map((row) => row.map((cell) => oneLine(cell, 300)))));
}

export async function send(scope: Scope): Promise<number> {
  const [args, agent, { signal, stderr }] = [scope.use(Args), agentIn(scope), scope.use(Terminal)];
  const text = [...args.positionals, ...args.literals].slice(1).join(" ");
  const message = newMessage(Role.ROLE_USER, text, { taskId: args.string("task"), contextId: args.string("context") });
  const task = await connect(agent, scope, signal)
    .then((client) => exchange(client, message, { agent, signal }))
    .catch((error: unknown) => rethrow(error, scope));
  const outcome = redacted(scope, outcomeOf(task));
  printReport(scope, outcome, `${outcome.text}\n`);
  const next =
    outcome.state === "input-required"
      ? `Answer with --task ${outcome.taskId}`
      : outcome.contextId && `Go on with --context ${outcome.contextId}`;
  if (!args.has("json")) stderr.write(printable(`The task's state is ${outcome.state}. ${next}\n`));
  return outcome.state === "completed" ? 0 : 1;
}
