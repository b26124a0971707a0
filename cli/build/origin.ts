import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { ROOT } from "./source-tree.ts";

const git = (...args: string[]): string | undefined =>
  spawnSync("git", args, { cwd: ROOT, encoding: "utf8" }).stdout?.trim() || undefined;

/** Notes what `tenon update` needs: the repository and the commit that this build is of. */
export function writeOrigin(file: string): void {
  if (git("rev-parse", "--show-toplevel") !== ROOT) return;
  const repository = (git("remote", "get-url", "origin") ?? ROOT).replace(/^(https?:\/\/)[^/@]+@/, "$1");
  writeFileSync(file, JSON.stringify({ repository, commit: git("rev-parse", "HEAD") }));
}
