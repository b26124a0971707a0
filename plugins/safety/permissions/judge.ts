import { isInside } from "tenon/plugin-api/kit/paths";
import type { Effect } from "tenon/plugin-api/tools";

/** All are real paths. */
export interface Places {
  readonly root: string;
  readonly home: string;
  /** Holds the session's own command output, which results tell the model to read. */
  readonly outputDir: string;
}

export interface Concern {
  /** Completes "This call would ...". */
  readonly action: string;
  /** Only a person can allow it; `--yes` does not. */
  readonly isProtected: boolean;
}

/** Files there decide what tenon or git will later run. Case is ignored, as some file systems do. */
const PROTECTED = /\/\.(git|tenon)(\/|$)/i;

const ask = (action: string, isProtected = false): Concern => ({ action, isProtected });

/** Why an effect needs approval, or nothing if it does not. */
export function concernOf(effect: Effect, { root, home, outputDir }: Places): Concern | undefined {
  if (effect.kind === "net") return ask(`contact ${effect.host}`);
  if (effect.kind === "run") return ask(`run a command: ${effect.command}`);
  if (effect.kind !== "read" && effect.kind !== "write") return ask("do things that its tool does not state");

  const { kind, path } = effect;
  if (kind === "read" && isInside(outputDir, path)) return undefined;
  const inWorkspace = isInside(root, path);
  // A workspace may itself lie in such a directory, so only the part of a path below it counts.
  const isState = isInside(home, path) && !(inWorkspace && root !== home && isInside(home, root));
  if (isState) return ask(`${kind} ${path}, which is tenon's own`, true);
  if (kind === "write" && PROTECTED.test(inWorkspace ? `/${path.slice(root.length)}` : path)) {
    return ask(`write ${path}, which is protected`, true);
  }
  return inWorkspace ? undefined : ask(`${kind} ${path}, outside the workspace`);
}
