import { definePlugin, defineSetting, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { Session } from "tenon/plugin-api/agent";
import { Sandbox } from "tenon/plugin-api/sandbox";
import { Workspace } from "tenon/plugin-api/workspace";
import { Unavailable } from "./backend.ts";
import { SessionSandbox } from "./session.ts";

const Yolo = defineSetting<boolean | undefined>("yolo");
const Required = defineSetting<boolean>("requireSandbox");

export default definePlugin((ctx) => {
  const opened = new WeakMap<Workspace, Promise<SessionSandbox | Unavailable>>();

  async function sandboxOf(scope: Scope): Promise<SessionSandbox | Unavailable> {
    if (scope.use(Settings).get(Yolo)) return new Unavailable("--yolo turns the sandbox off.", "Leave out --yolo.");
    const workspace = scope.use(Workspace);
    const sandbox = opened.get(workspace) ?? open(scope.has(Session) ? scope.use(Session).scope : scope);
    opened.set(workspace, sandbox);
    return sandbox;
  }

  ctx.provide(Sandbox, {
    async status(scope) {
      const sandbox = await sandboxOf(scope);
      if (sandbox instanceof SessionSandbox) return { active: true };
      return { active: false, reason: sandbox.message, remedy: sandbox.remedy };
    },
    async wrap(spec) {
      const isRequired = spec.owner.use(Settings).get(Required);
      const sandbox = await sandboxOf(spec.owner);
      if (isRequired && sandbox instanceof Unavailable) throw refusal(sandbox.message, sandbox.remedy);
      if (isRequired && spec.confine?.unsandboxed) throw refusal("It asked to run unsandboxed.");
      return sandbox instanceof SessionSandbox ? sandbox.wrap(spec) : undefined;
    },
  });
  ctx.contribute(DoctorChecks, "sandbox", async ({ scope }) => {
    const sandbox = await sandboxOf(scope);
    if (sandbox instanceof SessionSandbox) return [{ status: "ok", text: "Commands are confined" }];
    return [{ status: "warn", text: sandbox.message, fix: sandbox.remedy }];
  });
});

const refusal = (reason: string, remedy?: string): TenonError =>
  new TenonError(`The command was not run, since --sandbox is set. ${reason}`, { code: "no_sandbox", remedy });

async function open(scope: Scope): Promise<SessionSandbox | Unavailable> {
  try {
    return await SessionSandbox.open(scope);
  } catch (error) {
    if (error instanceof Unavailable) return error;
    throw error;
  }
}
