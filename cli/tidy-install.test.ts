import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Project } from "../fixtures/project.ts";

const KEPT = [
  "better-sqlite3/build/Release/better_sqlite3.node",
  "better-sqlite3/deps/sqlite3/sqlite3.c",
  `isolated-vm/prebuilds/${process.platform}-${process.arch}/a.node`,
];
const UNUSED = [
  "better-sqlite3/build/Release/obj.target/a.o",
  "isolated-vm/prebuilds/win32-x64/a.node",
  "isolated-vm/isolated-vm-6.2.0.tgz",
];

test("an install keeps what loads or rebuilds the addons, and drops the rest", () => {
  const files = [...KEPT, ...UNUSED];
  const project = new Project(Object.fromEntries(files.map((file) => [`node_modules/${file}`, ""])));
  execFileSync("sh", [join(import.meta.dirname, "tidy-install.sh")], { cwd: project.cwd });
  expect(files.filter((file) => project.exists(`node_modules/${file}`))).toEqual(KEPT);
});
