import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, explain, Host, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { printReport } from "tenon/plugin-api/kit/report";
import { setUpUi } from "tenon/plugin-api/kit/set-up";
import { Models } from "tenon/plugin-api/models";
import { Onboarding } from "tenon/plugin-api/onboarding";
import { Ui } from "tenon/plugin-api/ui";
import { setUpIdentity } from "./identity.ts";
import { setUpModel } from "./steps.ts";

export default definePlugin((ctx) => {
  const { home } = ctx.use(Host);
  const marker = join(home, "onboard-again");
  const onboarding: Onboarding = {
    isDue: () => existsSync(marker),
    run(root, ui) {
      const scope = root.child();
      scope.provide(Ui, ui);
      return setUpModel(scope, root).finally(() => {
        rmSync(marker, { force: true });
        return scope.dispose();
      });
    },
  };
  ctx.provide(Onboarding, onboarding);
  ctx.contribute(Commands, "onboard identity", { run: setUpIdentity });
  ctx.contribute(Commands, "onboard", {
    run(scope) {
      if (scope.use(Args).has("status")) return printStatus(scope, onboarding.isDue());
      if (!scope.use(Args).has("reset")) return runOnLines(scope, onboarding);
      mkdirSync(home, { recursive: true, mode: 0o700 });
      writeFileSync(marker, "");
      return printReport(
        scope,
        { due: true },
        "The set-up runs again at the next interactive start. Your keys and settings stay.\n",
      );
    },
  });
});

async function printStatus(scope: Scope, due: boolean): Promise<void> {
  const found = await scope
    .use(Models)
    .select(scope)
    .then(
      (model) => ({ ready: true as const, model: fullName(model) }),
      (error: unknown) => ({ ready: false as const, problem: explain(error) }),
    );
  const text = found.ready ? `Ready, with ${found.model}.` : `Not ready. ${found.problem}`;
  printReport(scope, { ...found, due }, `${text}\n${due ? "The set-up runs at the next interactive start.\n" : ""}`);
}

async function runOnLines(root: Scope, onboarding: Onboarding): Promise<number> {
  const ui = setUpUi(root, "In a script, use `tenon auth set <provider>` and the defaultModel setting.");
  const saved = await onboarding.run(root, ui);
  ui.show(saved ? "Run `tenon` in a project to start." : "No model was chosen.");
  return saved ? 0 : 1;
}
