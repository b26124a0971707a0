import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { checkPackage } from "./checks.ts";
import { readContents } from "./contents.ts";
import { installDependencies, runOwnScripts } from "./dependencies.ts";
import type { Entry } from "./entries.ts";
import { fetchPackage, type Remote } from "./fetch.ts";
import { demandHash, hashDirectory, readPin, sha256 } from "./hash.ts";
import { readLock, type Locked } from "./lock.ts";
import type { Package } from "./package.ts";
import type { Programs } from "./programs.ts";
import { identityOf, withoutSecrets } from "./source.ts";
import { Store, type StoredPackage, type StoreRecord } from "./store.ts";

const DAY_MS = 86_400_000;

export interface Installed {
  readonly found: Package;
  readonly locked: Locked;
}

export interface InstallOptions {
  /** Installs exactly this, and refuses other bytes. */
  readonly locked?: Locked | undefined;
  /** A throw leaves the store as it was. */
  readonly check?: (found: Package) => void;
  /** Only finds out what would be installed. Its dependencies are left out. */
  readonly dryRun?: boolean;
}

/** Builds the package in a staging directory, which joins the store in one rename or not at all. */
export async function install(
  programs: Programs,
  entry: Entry,
  source: Remote,
  options: InstallOptions,
): Promise<Installed> {
  const { scope } = programs;
  const store = new Store(scope);
  const staging = makeStaging(store);
  try {
    const directory = join(staging, "package");
    const commit = await fetchPackage(programs, source, staging, options.locked);
    const hash = checkedHash(directory, entry, options.locked);
    const fallback = basename(identityOf(source).replace(/#$/, "").replace("#", "/")).replace(/\.(tgz|tar\.gz)$/, "");
    if (options.dryRun) {
      const contents = await readContents(scope, directory, fallback);
      return {
        found: { ...contents, directory },
        locked: { name: contents.name, version: contents.version, commit, hash, id: "" },
      };
    }
    const allowScripts = entry.options.allowScripts === true;
    const dependencies = await installDependencies(programs, staging, allowScripts, options.locked);
    if (allowScripts) await runOwnScripts(programs, directory);
    const contents = await readContents(scope, directory, fallback);
    checkPackage(scope, { ...contents, directory }, staging);
    options.check?.({ ...contents, directory });

    const { name, version } = contents;
    const digest = sha256(JSON.stringify([name, hash, dependencies, allowScripts])).slice(0, 16);
    const id = `${`${name}-${version}`
      .replace(/[^\w.]+/g, "-")
      .replace(/^\W+/, "")
      .slice(0, 80)}-${digest}`;
    const record: StoreRecord = { ...contents, hash, seal: hashDirectory(directory), reader: store.reader };
    writeFileSync(join(staging, "record.json"), JSON.stringify(record));
    const found = await admit(store, staging, id);
    if (entry.origin !== "flag") noteUser(store, entry.base);
    return { found, locked: { name, version, commit, hash, id, dependencies } };
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function checkedHash(directory: string, { options }: Entry, locked: Locked | undefined): string {
  const hash = hashDirectory(directory);
  const what = withoutSecrets(options.source);
  demandHash(what, readPin(directory) ?? hash, hash, "It does not match its own pack.sha256. Tell its author.");
  demandHash(what, locked?.hash ?? hash, hash, `Review it. To accept the change, run: tenon update ${locked?.name}`);
  return hash;
}

/** Also clears away what killed installs left. */
export function makeStaging(store: Store): string {
  mkdirSync(store.directory, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(store.directory).filter((inner) => inner.startsWith(".staging-"))) {
    const path = join(store.directory, name);
    const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (age > DAY_MS) rmSync(path, { recursive: true, force: true });
  }
  const staging = mkdtempSync(join(store.directory, ".staging-"));
  // Stops npm from taking a directory above for the project.
  writeFileSync(join(staging, "package.json"), "{}");
  return staging;
}

/** The installed package, if its bytes are as they were. */
async function openIntact(store: Store, id: string): Promise<StoredPackage | undefined> {
  try {
    const stored = await store.open(id);
    await stored?.verify();
    return stored;
  } catch {
    return undefined;
  }
}

async function admit(store: Store, staging: string, id: string): Promise<Package> {
  const target = join(store.directory, id);
  if (existsSync(target) && !(await openIntact(store, id))) rmSync(target, { recursive: true, force: true });
  let failure: unknown;
  try {
    renameSync(staging, target);
  } catch (error) {
    // The same package may be there already, or have been put there by another tenon just now.
    failure = error;
  }
  const stored = await store.open(id);
  if (stored) return stored;
  throw failure;
}

const usersFile = (store: Store): string => join(store.directory, ".users");

const usersOf = (store: Store): string[] =>
  existsSync(usersFile(store)) ? readFileSync(usersFile(store), "utf8").split("\n").filter(Boolean) : [];

/** Notes a directory whose lock file refers to the store. */
function noteUser(store: Store, directory: string): void {
  if (!usersOf(store).includes(directory)) appendFileSync(usersFile(store), `${directory}\n`);
}

/** Deletes the versions of a package that no lock file needs. */
export function prune(store: Store, name: string, directories: readonly string[]): void {
  const needed = [...usersOf(store), ...directories].flatMap((directory) => {
    try {
      return Object.values(readLock(directory)).map(({ id }) => id);
    } catch {
      return store.ids();
    }
  });
  const versions = store.ids().filter((id) => store.record(id)?.name === name);
  for (const id of versions.filter((version) => !needed.includes(version))) {
    // Without its record it counts as not installed, however far the rest gets.
    rmSync(join(store.directory, id, "record.json"));
    rmSync(join(store.directory, id), { recursive: true, force: true });
  }
}
