// The checks of what exists before any plugin does.
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, readFileSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { Host, Plugins, Settings } from "tenon/plugin-api";
import { StartFaults } from "tenon/plugin-api/cli";
import type { Diagnosis, Examination } from "tenon/plugin-api/doctor";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { ancestors } from "tenon/plugin-api/kit/paths";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { runProgram } from "tenon/plugin-api/kit/program";
import { failureOf } from "./examine.ts";

const LEAST_FREE_MB = 200;
/** For `rev-parse --path-format`. */
const LEAST_GIT = [2, 31] as const;

export function install({ scope }: Examination): Diagnosis[] {
  const dist = join(installationRoot(), "dist");
  const sumOf = (file: string): string | false =>
    existsSync(file) && createHash("sha256").update(readFileSync(file)).digest("hex");
  const listed = [...readFileSync(join(dist, "SHA256SUMS"), "utf8").matchAll(/^(\w+) {2}(.+)$/gm)];
  const damaged = listed.flatMap(([, sum, name = ""]) => (sumOf(join(dist, name)) === sum ? [] : [name]));
  if (damaged.length > 0)
    return [
      { status: "fail", text: `Changed or missing in ${dist}: ${damaged.join(", ")}`, fix: "Install tenon again." },
    ];
  return [
    {
      status: "ok",
      text: `tenon ${scope.use(Host).version} on Node ${process.versions.node}, ${process.platform} ${process.arch}; ${listed.length} files are as built`,
    },
  ];
}

export function home({ scope }: Examination): Diagnosis[] {
  const path = scope.use(Host).home;
  const existing = ancestors(path).find((directory) => existsSync(directory)) ?? "/";
  try {
    accessSync(existing, constants.W_OK);
  } catch {
    return [{ status: "fail", text: `${path} cannot be written`, fix: "Change its owner or mode, or set TENON_HOME." }];
  }
  const { bavail, bsize } = statfsSync(existing);
  const freeMb = Math.floor((bavail * bsize) / 1e6);
  return [
    freeMb < LEAST_FREE_MB
      ? { status: "warn", text: `${path} has ${freeMb} MB free`, fix: "Make room; `tenon cache clear` may help." }
      : { status: "ok", text: path },
  ];
}

export async function git({ scope }: Examination): Promise<Diagnosis[]> {
  const program = findProgram("git", scope.use(Host).env);
  const said = program
    ? (await runProgram({ argv: [program, "--version"], cwd: "/", owner: scope })).stdout.trim()
    : "There is no git";
  const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? [];
  if (major > LEAST_GIT[0] || (major === LEAST_GIT[0] && minor >= LEAST_GIT[1])) return [{ status: "ok", text: said }];
  return [
    {
      status: "warn",
      text: `${said}, so undo, tasks and runs will not work`,
      fix: `Install git ${LEAST_GIT.join(".")} or later.`,
    },
  ];
}

export function settings({ scope }: Examination): Diagnosis[] {
  const faults = scope.has(StartFaults) ? scope.use(StartFaults) : [];
  if (faults.length > 0) return faults.map(failureOf);
  const { projectDir, distrustsProject } = scope.use(Host);
  const layers = projectDir ? (["user", "project", "local"] as const) : (["user"] as const);
  const files = layers.map((layer) => scope.use(Settings).fileOf(layer)).filter((file) => existsSync(file));
  const ignored: Diagnosis = {
    status: "warn",
    text: "The project's own files are ignored",
    fix: "Review them, and run `tenon trust`.",
  };
  return [{ status: "ok", text: files.join(", ") || "The defaults" }, ...(distrustsProject ? [ignored] : [])];
}

export function plugins({ scope }: Examination): Diagnosis[] {
  const listed = scope
    .use(Plugins)
    .all()
    .filter(({ state }) => state !== "off");
  const out = listed.filter(({ state }) => state === "failed" || state === "skipped");
  return [
    { status: "ok", text: `${listed.length - out.length} are on` },
    ...out.map(({ name, reason }): Diagnosis => ({
      status: "warn",
      text: `${name} is left out: ${reason}`,
      fix: `Mend it, or run \`tenon plugin disable ${name}\`.`,
    })),
  ];
}
