import { explain, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { notListed, sourceOf } from "./entries.ts";
import { installEntry } from "./install-command.ts";
import { install } from "./install.ts";
import { isFilter, listPackages, matches, type Listed } from "./listed.ts";
import { changeLock, type Locked } from "./lock.ts";
import { Programs } from "./programs.ts";
import { updateSelf, type Update } from "./self-update.ts";
import { withoutSecrets } from "./source.ts";

const usage = (message: string): UsageError =>
  new UsageError(message, { code: "bad_arguments", remedy: "See `tenon update --help`." });

export async function updateCommand(scope: Scope): Promise<number | void> {
  const args = scope.use(Args);
  const words = [...args.positionals, ...args.strings("extension")];
  const targets = words.filter((word) => word !== "self" && word !== "tenon");
  const everyPackage = args.has("extensions") || args.has("all");
  const namesSelf = args.has("self") || args.has("all") || targets.length < words.length;
  if (args.has("models")) {
    if (namesSelf || everyPackage || words.length > 0 || args.has("check")) throw usage("--models stands alone.");
    const refresh = await scope.list(Commands).get("models refresh")?.load();
    if (!refresh) throw usage("The catalog plugin is off, so there is no catalog to refresh.");
    return refresh.run(scope);
  }
  const self = namesSelf || (!everyPackage && targets.length === 0);
  if (!self && (args.has("pin") || args.has("force"))) throw usage("--pin and --force apply only to tenon itself.");

  const all = await listPackages(scope);
  const unknown = targets.find((typed) => !all.some((entry) => matches(scope, entry, typed)));
  if (unknown !== undefined) throw notListed(unknown);
  const chosen = all.filter(
    (entry) => !isFilter(entry, all) && (everyPackage || targets.some((typed) => matches(scope, entry, typed))),
  );
  const updates: Update[] = [];
  for (const entry of chosen) {
    await updatePackage(scope, entry, all).then(
      (update) => updates.push(update),
      (error: unknown) =>
        scope.use(Host).warn(withoutSecrets(`${entry.name} was not updated: ${explain(error)}`), error),
    );
  }
  const failed = updates.length < chosen.length;
  try {
    if (self) updates.push(await updateSelf(scope));
  } finally {
    if (updates.length > 0) printReport(scope, updates, updates.map(describe).join(""));
  }
  if (!self && chosen.length === 0) printReport(scope, [], "No packages are listed.\n");
  return failed ? 1 : 0;
}

function describe({ name, from, to, state }: Update): string {
  if (state === "current") return `${name} is up to date (${from}).\n`;
  return state === "updated" ? `Updated ${name} from ${from} to ${to}.\n` : `${name} can go from ${from} to ${to}.\n`;
}

const labelOf = (locked: Locked | undefined): string =>
  locked ? `${locked.version}${locked.commit ? ` at ${locked.commit.slice(0, 7)}` : ""}` : "nothing";

/** The old version stays in the store, since a running tenon may still load from it. */
async function updatePackage(scope: Scope, entry: Listed, all: readonly Listed[]): Promise<Update> {
  const { name } = entry;
  const source = sourceOf(entry);
  if (source.kind === "path") return { name, from: "used in place", to: "used in place", state: "current" };
  const from = labelOf(entry.locked);
  if (scope.use(Args).has("check")) {
    const { locked } = await install(new Programs(scope), entry, source, { dryRun: true });
    return { name, from, to: labelOf(locked), state: locked.hash === entry.locked?.hash ? "current" : "available" };
  }
  const { locked } = await installEntry(scope, entry, all);
  const isSame = locked?.id === entry.locked?.id;
  if (!isSame) await changeLock(scope, entry, { [entry.options.source]: locked });
  return { name, from, to: labelOf(locked), state: isSame ? "current" : "updated" };
}
