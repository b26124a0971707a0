import { Host, Settings, TenonError, UsageError, type Scope, type SettingsFile } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { valueAt } from "tenon/plugin-api/kit/records";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { alwaysAllowed, changeAlways } from "./always.ts";
import { ALWAYS, ONCE, REFUSE, SESSION } from "./answers.ts";
import { checkedRule, PermissionSettings, policyOf } from "./policy.ts";
import { answerRequest, requestText, waitingRequests } from "./requests.ts";
import { LISTS } from "./rules.ts";
import { isProjectIgnored, listIn, saveAllowed } from "./saved.ts";

const FILES: readonly SettingsFile[] = ["user", "project", "local"];

const ANSWERS: Readonly<Record<string, string>> = { session: SESSION, always: ALWAYS };

function ruleArgument(scope: Scope): string {
  const [rule] = [...scope.use(Args).positionals, ...scope.use(Args).literals];
  if (rule !== undefined) return rule;
  throw new UsageError("Name a rule, or a waiting request with --request.", { code: "bad_arguments" });
}

const chosenFile = (scope: Scope): SettingsFile | undefined =>
  FILES.find((file) => file === scope.use(Args).string("persist"));

/** What each settings file in force holds, lowest first. */
async function savedPermissions(scope: Scope): Promise<Map<SettingsFile, unknown>> {
  const saved = new Map<SettingsFile, unknown>();
  const onlyLooking = new Error("Nothing to change.");
  for (const file of scope.use(Host).projectDir ? FILES : FILES.slice(0, 1)) {
    const look = (current: unknown): never => {
      saved.set(file, current);
      throw onlyLooking;
    };
    await scope
      .use(Settings)
      .save(file, "permissions", look)
      .catch((error: unknown) => {
        if (error !== onlyLooking) throw error;
      });
  }
  return saved;
}

export async function list(scope: Scope): Promise<void> {
  const { mode } = policyOf(scope);
  const [settings, saved] = [scope.use(Settings), await savedPermissions(scope)];
  const configured = LISTS.flatMap((effect) => {
    // Lists add up in the order of their layers, and the files come first.
    const files = [...saved].flatMap(([file, values]) => listIn(valueAt(values, [effect])).map(() => file));
    const above = settings.sourceOf(`permissions.${effect}`);
    return settings
      .get(PermissionSettings)
      [effect].map((rule, index) => ({ effect, rule, source: files[index] ?? above }));
  });
  const rules = [...configured, ...alwaysAllowed(scope).map((rule) => ({ effect: "allow", rule, source: "always" }))];
  const table = columns(rules.map(({ effect, rule, source }) => [effect, rule, source])) || "There are no rules.\n";
  const requests = await waitingRequests(scope);
  printReport(scope, { mode, rules, requests }, `Mode: ${mode}\n${table}${requests.map(requestText).join("")}`);
}

export async function approve(scope: Scope): Promise<void> {
  const [request, reach = ""] = [scope.use(Args).string("request"), scope.use(Args).string("scope")];
  if (request !== undefined) return answerRequest(scope, request, ANSWERS[reach] ?? ONCE);
  const [rule, target] = [checkedRule(ruleArgument(scope), scope).text, chosenFile(scope) ?? "local"];
  if (target !== "user" && isProjectIgnored(scope)) {
    throw new TenonError("This project's settings are ignored, so a rule saved there would do nothing.", {
      code: "untrusted_project",
      remedy: "Review them and run `tenon trust`, or pass --persist user.",
    });
  }
  const file = await saveAllowed(scope, target, [rule]);
  printReport(scope, { rule, file }, `Allowed ${rule} in ${file}\n`);
}

/** The rule is not parsed, so that a malformed one can be removed too. */
export async function revoke(scope: Scope): Promise<void> {
  const request = scope.use(Args).string("request");
  if (request !== undefined) return answerRequest(scope, request, REFUSE);
  const [rule, target] = [ruleArgument(scope), chosenFile(scope)];
  const files: string[] = [];
  for (const [file, values] of await savedPermissions(scope)) {
    if ((target ?? file) !== file || !listIn(valueAt(values, ["allow"])).includes(rule)) continue;
    const without = (current: unknown): string[] => listIn(current).filter((other) => other !== rule);
    files.push(await scope.use(Settings).save(file, "permissions.allow", without));
  }
  if ((target ?? "user") === "user" && alwaysAllowed(scope).includes(rule))
    files.push(await changeAlways(scope, [rule], []));
  if (files.length === 0) {
    throw new TenonError(`There is no saved allow rule ${JSON.stringify(rule)}.`, {
      code: "unknown_rule",
      remedy: "See `tenon permissions list`. To remove a deny or ask rule, edit its file.",
    });
  }
  printReport(scope, { rule, files }, files.map((file) => `Removed ${rule} from ${file}\n`).join(""));
}
