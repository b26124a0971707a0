import { definePlugin, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { BuiltInRoles } from "tenon/plugin-api/roles";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Tools } from "tenon/plugin-api/tools";
import { ToolRenderers } from "tenon/plugin-api/views";
import { ASIDE, btw } from "./btw.ts";
import { agentCommand, delegateCommand } from "./commands.ts";
import { Crew } from "./crew.ts";
import { delegate, subagentTool } from "./tools.ts";

export default definePlugin((ctx) => {
  const crews = new WeakMap<Session, Crew>();
  function crewOf(scope: Scope): Crew {
    const session = scope.use(Session);
    const crew = crews.get(session) ?? new Crew(session);
    crews.set(session, crew);
    return crew;
  }

  ctx.contribute(Tools, "delegate", delegate);
  ctx.contribute(Tools, "subagent", subagentTool(crewOf));
  for (const name of ["delegate", "subagent"]) {
    ctx.contribute(ToolRenderers, name, (call, result) =>
      outputCard(
        ["action", "id", "role", "task"]
          .map((key) => argumentOf(call, key))
          .filter(Boolean)
          .join(" "),
        result,
      ),
    );
  }
  ctx.contribute(BuiltInRoles, "aside", ASIDE);
  ctx.contribute(SlashCommands, "agent", agentCommand(crewOf));
  ctx.contribute(SlashCommands, "delegate", delegateCommand);
  ctx.contribute(SlashCommands, "btw", btw);
});
