import { definePlugin, defineSetting, Host, Settings, type Refusal, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Files } from "tenon/plugin-api/files";
import { NOT_SECRET, SECRET_FILES } from "tenon/plugin-api/kit/secret-files";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Permissions } from "tenon/plugin-api/permissions";
import { ToolGuard, type VettedCall } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { concernOf, type Places } from "./judge.ts";

const Yolo = defineSetting<boolean | undefined>("yolo");
const Policy = defineSetting<{ readonly assumeYes: boolean }>("permissions");

const [ALLOW, REFUSE] = ["Allow", "Refuse"];

export default definePlugin((ctx) => {
  ctx.provide(Permissions, {
    request: (call, scope) => guard({ ...call, id: "", input: {} }, scope),
    guarded: () => ({ read: SECRET_FILES, write: [], except: NOT_SECRET }),
  });
  ctx.on(ToolGuard, guard);
});

async function placesOf(scope: Scope): Promise<Places> {
  const { root } = scope.use(Workspace);
  const real = async (path: string): Promise<string> =>
    scope.has(Files) ? (await scope.load(Files)).resolve(path, root) : path;
  return { root, home: await real(scope.use(Host).home), outputDir: await real(scope.use(Session).log.outputDir) };
}

async function guard({ name, effects, signal }: VettedCall, scope: Scope): Promise<Refusal | undefined> {
  const settings = scope.use(Settings);
  if (settings.get(Yolo)) return undefined;
  const places = await placesOf(scope);
  const concerns = effects
    .flatMap((effect) => concernOf(effect, places) ?? [])
    .filter(({ isProtected }) => isProtected || !settings.get(Policy).assumeYes);
  if (concerns.length === 0) return undefined;

  const actions = concerns.map(({ action }) => action).join(", and ");
  if (!scope.has(Ui)) {
    const flag = concerns.some(({ isProtected }) => isProtected) ? "--yolo" : "--yes";
    return {
      reason: `Nobody is here to approve a call that would ${oneLine(actions, 300)}`,
      remedy: `Pass ${flag} to allow it.`,
    };
  }
  const question = { title: `Allow ${name}?`, detail: `It would ${actions}`, options: [ALLOW, REFUSE], signal };
  const answer = await (await scope.load(Ui)).select(question);
  return answer === ALLOW ? undefined : { reason: "The user did not allow this call." };
}
