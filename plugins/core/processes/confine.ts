import { defineSetting, Settings } from "tenon/plugin-api";
import { CommandEnvironments, type Exit, type ProcessSpec } from "tenon/plugin-api/processes";
import { Sandbox, type Wrapped } from "tenon/plugin-api/sandbox";

const Yolo = defineSetting<boolean | undefined>("yolo");
const Required = defineSetting<boolean | undefined>("requireSandbox");

export async function withScopeEnvironment<Spec extends ProcessSpec>(spec: Spec): Promise<Spec> {
  let { env = {} } = spec;
  for (const entry of spec.owner.list(CommandEnvironments).values()) env = { ...env, ...(await entry.load())(env) };
  return { ...spec, env };
}

export async function wrap(spec: ProcessSpec): Promise<Wrapped | undefined> {
  const { owner } = spec;
  const settings = owner.use(Settings);
  if (!owner.has(Sandbox) || (settings.get(Yolo) && !settings.get(Required))) return undefined;
  return (await owner.load(Sandbox)).wrap(spec);
}

/** A pipe or a later command can hide a failure's status, and git exits with 0 when it cannot write its config. */
const HIDDEN_FAILURE = /read-only file system|could not (?:write|lock) config|listen EPERM/i;

const failureIn = ({ code }: Exit, output = ""): string | undefined =>
  code !== 0 || HIDDEN_FAILURE.test(output) ? output : undefined;

/** Lets the sandbox clear up after a process, and adds what it has to say. */
export function withNotes(exit: Promise<Exit>, wrapped: Wrapped | undefined, output?: () => string): Promise<Exit> {
  if (!wrapped) return exit;
  return exit.then(
    async (status) => ({ ...status, notes: await wrapped.finish(failureIn(status, output?.())) }),
    async (error: unknown) => {
      await wrapped.finish();
      throw error;
    },
  );
}
