import { explain, Host, type Refusal, type Scope } from "tenon/plugin-api";
import { LASTING_NOTE, type PermissionRequest } from "tenon/plugin-api/permissions";
import { Ui } from "tenon/plugin-api/ui";
import type { Workspace } from "tenon/plugin-api/workspace";
import { changeAlways } from "./always.ts";
import { ALWAYS, ONCE, REFUSE, SESSION } from "./answers.ts";
import type { Concern } from "./concern.ts";
import { familyOf, grantForSession, policyOf } from "./policy.ts";
import { previewOf } from "./preview.ts";
import { actionsOf, denialOf, finalRefusal, grantsOf, unaskedRefusal } from "./refusals.ts";
import { concernsOf } from "./verdict.ts";

const REFUSED: Refusal = { reason: "The user did not allow this call." };

interface OpenQuestion {
  readonly subject: string;
  readonly signal: AbortSignal;
  readonly outcome: Promise<Refusal | undefined>;
}

/** A session and its threads have one question open at a time. */
const open = new WeakMap<Workspace, OpenQuestion>();

export async function denial(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined> {
  const concerns = await concernsOf(call, scope);
  // A pasted text can mention a secret file without the user noticing.
  const secret = call.effects.every(({ kind }) => kind === "read")
    ? concerns.filter(({ level }) => level === "sensitive")
    : [];
  return denialOf(concerns) ?? (secret.length > 0 && scope.has(Ui) ? ask(call, secret, scope) : undefined);
}

export async function decide(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined> {
  const concerns = await concernsOf(call, scope);
  if (concerns.length === 0) return undefined;
  const final = finalRefusal(concerns);
  if (final) return final;
  const policy = policyOf(scope);
  if (policy.mode === "dont-ask" || policy.yolo || !scope.has(Ui)) return unaskedRefusal(concerns, policy);
  if (call.signal.aborted) return REFUSED;

  const [workspace, subject] = [familyOf(scope), JSON.stringify(call.effects)];
  const earlier = open.get(workspace);
  if (earlier) {
    const outcome = await earlier.outcome;
    const isSameHost = earlier.subject === subject && call.effects.every(({ kind }) => kind === "net");
    // Otherwise it is judged anew, since the answer may have added a rule.
    return isSameHost && !earlier.signal.aborted ? outcome : decide(call, scope);
  }
  const outcome = ask(call, concerns, scope).finally(() => open.delete(workspace));
  open.set(workspace, { subject, signal: call.signal, outcome });
  return outcome;
}

async function ask(call: PermissionRequest, concerns: readonly Concern[], scope: Scope): Promise<Refusal | undefined> {
  const { name, signal } = call;
  const view = await previewOf(call, scope);
  const grants = grantsOf(concerns);
  const detail = [
    ...actionsOf(concerns).map((action) => `It would ${action}`),
    ...new Set(concerns.flatMap(({ because }) => (because ? [`Asked because of the rule ${because}`] : []))),
    ...(grants ? [`${LASTING_NOTE} ${grants.join(", ")}`] : []),
  ].join("\n");
  const options = [ONCE, ...(grants ? [SESSION, ALWAYS] : []), REFUSE];
  const question = { title: `Allow ${name}?`, view, detail, options, signal, approval: { callId: call.id } };
  const answer = await (await scope.load(Ui)).select(question);
  if (answer === undefined || answer === REFUSE || !options.includes(answer)) return REFUSED;
  if (grants && answer !== ONCE) grantForSession(scope, grants);
  if (grants && answer === ALWAYS) {
    await changeAlways(scope, [], grants).catch((error: unknown) =>
      scope.use(Host).warn(`Allowed for this session only, as the rule could not be saved: ${explain(error)}`, error),
    );
  }
  return undefined;
}
