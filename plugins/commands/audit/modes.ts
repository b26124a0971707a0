import { chmodSync, existsSync, lstatSync, readdirSync, realpathSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Finding } from "./finding.ts";

const [READ_BY_OTHERS, WRITE_BY_OTHERS, ENTER_BY_OTHERS] = [0o044, 0o022, 0o011];

/** What holds keys or conversations. */
const CONFIDENTIAL = /^(auth\.json|models\.json|sessions|traces|checkpoints)$/;

/**
 * Looks at the home and what is directly in it, since a private directory hides all below it. A link is
 * passed over: its target is not tenon's to change.
 */
export function checkModes(typedHome: string): Finding[] {
  if (!existsSync(typedHome)) return [];
  const home = realpathSync(typedHome);
  const homeStats = lstatSync(home);
  const isOpen = (homeStats.mode & ENTER_BY_OTHERS) !== 0;
  const entries = readdirSync(home).map((name) => ({
    name,
    path: join(home, name),
    stats: lstatSync(join(home, name)),
  }));
  return [
    ...judge(home, homeStats, (homeStats.mode & WRITE_BY_OTHERS) !== 0),
    ...entries
      .filter(({ name, stats }) => !stats.isSymbolicLink() && (isOpen || name === "auth.json"))
      .flatMap(({ name, path, stats }) => {
        const isExposed = CONFIDENTIAL.test(name) && (stats.mode & (READ_BY_OTHERS | ENTER_BY_OTHERS)) !== 0;
        return isExposed || (stats.mode & WRITE_BY_OTHERS) !== 0 ? judge(path, stats, true) : [];
      }),
  ];
}

function judge(path: string, { mode }: Stats, isCritical: boolean): Finding[] {
  if ((mode & 0o077) === 0) return [];
  return [
    {
      severity: isCritical ? "critical" : "warning",
      check: "file-modes",
      problem: `Other users can ${mode & WRITE_BY_OTHERS ? "change" : "read"} ${path} (mode ${(mode & 0o777).toString(8)}).`,
      remedy: "Run `tenon security audit --fix`.",
      fix: () => chmodSync(path, mode & 0o700),
    },
  ];
}
