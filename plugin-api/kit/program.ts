import { text } from "node:stream/consumers";
import { Processes, type ProcessSpec } from "../processes.ts";

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program to its end, for output that is known to be small. Rejects if it cannot start. */
export async function runProgram(spec: ProcessSpec, input = ""): Promise<Finished> {
  const child = await (await spec.owner.load(Processes)).spawn(spec);
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exit]);
  return { code, stdout, stderr };
}
