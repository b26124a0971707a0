import { Frontends, Terminal, type Args, type Frontend, type FrontendData } from "../cli.ts";
import { UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import type { Contribution, Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";

const FrontendSetting = defineSetting<string | undefined>("frontend");

type FrontendEntry = Contribution<Frontend, FrontendData>;

export function selectedByFlags(scope: Scope, args: Args): FrontendEntry | undefined {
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
