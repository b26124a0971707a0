import { Host, Settings, UsageError, type Contribution, type Scope } from "tenon/plugin-api";
import { Frontends, Terminal, type Args, type Frontend, type FrontendData } from "tenon/plugin-api/cli";
import { FrontendSetting } from "./own-flags.ts";

type FrontendEntry = Contribution<Frontend, FrontendData>;

function selectedByFlags(scope: Scope, args: Args): FrontendEntry | undefined {
  const matches = ([flag, value]: [string, string | true]): boolean =>
    value === true ? args.has(flag) : args.string(flag) === value;
  return [...scope.list(Frontends).values()]
    .filter(({ data }) => data.when && Object.entries(data.when).some(matches))
    .toSorted((a, b) => (a.data.priority ?? 0) - (b.data.priority ?? 0))
    .at(-1);
}

/** With such a flag, the first word is a prompt even if it is the name of a command. */
export function asksForFrontend(scope: Scope, args: Args): boolean {
  return args.has("frontend") || selectedByFlags(scope, args) !== undefined;
}

/** `--frontend`, then other flags, then the setting, then the last default in the plugin list. */
export function chooseFrontend(scope: Scope, args: Args): FrontendEntry {
  const all = [...scope.list(Frontends).values()];
  const byFlags = args.has("frontend") ? undefined : selectedByFlags(scope, args);
  const name = scope.use(Settings).get(FrontendSetting);
  const terminal = scope.use(Terminal);
  const interactive = terminal.kindOf("stdin") === "terminal" && terminal.kindOf("stdout") === "terminal";
  const defaultFor = (place: string): FrontendEntry | undefined =>
    all.findLast(({ data }) => data.defaultFor === place);
  const isDumb = scope.use(Host).env["TERM"] === "dumb";
  const plain = all.findLast(({ data }) => isDumb && data.plain && data.defaultFor === "terminal");
  const byDefault = (interactive ? (plain ?? defaultFor("terminal")) : undefined) ?? defaultFor("pipe");

  const chosen = byFlags ?? (name === undefined ? byDefault : all.find((entry) => entry.name === name));
  if (chosen) return chosen;
  throw new UsageError(
    name === undefined ? "No frontend is selected, so there is nothing to run." : `There is no frontend "${name}".`,
    {
      code: "no_frontend",
      remedy:
        all.length > 0
          ? `Choose one with --frontend: ${all.map((entry) => entry.name).join(", ")}.`
          : "Add one, for example with -e builtin:print.",
    },
  );
}
