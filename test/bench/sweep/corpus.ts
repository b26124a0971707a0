// Real inputs at three sizes, all cut from one source tree. They are made once and kept between sweeps.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { answered, called, returned, said } from "../../../fixtures/entries.ts";
import { sessionFile } from "../../../fixtures/session-file.ts";

const CACHE = join(tmpdir(), "tenon-sweep", basename(process.env.BENCH_REPO ?? "linux"));

/** A word that no source has. */
export const NEEDLE = "zq_needle";

function kept(name: string, make: (directory: string) => void): string {
  const directory = join(CACHE, name);
  if (existsSync(`${directory}.done`)) return directory;
  console.error(`Making ${directory}`);
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  make(directory);
  writeFileSync(`${directory}.done`, "");
  return directory;
}

const shell = (cwd: string, script: string) =>
  execFileSync("bash", ["-eo", "pipefail", "-c", script], { cwd, stdio: ["ignore", "ignore", "inherit"] });

/** Debian ends the tree's .gitignore with a rule that ignores everything, which is taken out. */
const FETCH_LINUX = `
  apt-get download "$(apt-cache depends linux-source | grep -om1 'linux-source-[0-9.]*')"
  dpkg-deb --fsys-tarfile *.deb | tar xO --wildcards '*/linux-source-*.tar.xz' | tar xJ --strip-components 1
  rm *.deb
  sed -i '/^# Debian packaging/,$d' .gitignore`;

const source = () => process.env.BENCH_REPO ?? kept("source", (directory) => shell(directory, FETCH_LINUX));

const sourceFiles = (root: string): string[] =>
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(root, join(parentPath, name)))
    .filter((path) => !path.split("/").includes(".git"))
    .toSorted();

/** A committed copy of this share of the tree's files. */
export const repository = (share: number): string =>
  kept(`repository-${share}`, (directory) => {
    const root = source();
    for (const [index, path] of sourceFiles(root).entries())
      if (index % Math.round(1 / share) === 0 || path === ".gitignore") cpSync(join(root, path), join(directory, path));
    writeFileSync(join(directory, `${NEEDLE}.txt`), `${NEEDLE} was here\n`);
    const git = "git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 -c core.compression=1";
    shell(directory, `git init -q; ${git} -c core.bigFileThreshold=1 add -f .; ${git} commit -qm Start`);
    // As in a clone, the history is on a remote.
    shell(directory, "git update-ref refs/remotes/origin/main HEAD");
  });

const TEXT_BYTES = 100e6;
let corpus: Buffer | undefined;

function joinSources(directory: string): void {
  const root = source();
  const texts = [];
  let length = 0;
  for (const path of sourceFiles(root)) {
    const content = readFileSync(join(root, path), "utf8");
    if (!/[\0\r\ufffd]/.test(content)) length += texts[texts.push(content) - 1].length;
    if (length > TEXT_BYTES) break;
  }
  writeFileSync(join(directory, "all.txt"), Buffer.alloc(TEXT_BYTES, texts.join("")));
}

/** About this many bytes of the tree's documents and code. */
export function text(bytes: number, from = 0): string {
  corpus ??= readFileSync(join(kept("text", joinSources), "all.txt"));
  return corpus.toString("utf8", from, from + bytes);
}

/** A JSONL session, at 1 KB an entry. Its first prompt has the needle. */
export function session(entries: number): string {
  const turns = Array.from({ length: Math.ceil(entries / 4) }, (_, turn) => [
    said(`${turn === 0 ? NEEDLE : "Next"}: ${text(100, turn * 4000)}`),
    called("read", { path: `file-${turn}.c` }, `call${turn}`),
    returned("read", text(3300, turn * 4000 + 100), `call${turn}`),
    answered(`${text(600, turn * 4000 + 3400)}\n\nEnd of turn ${turn}.`),
  ]);
  return sessionFile(turns.flat());
}
