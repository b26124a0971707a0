import { existsSync, readdirSync, readFileSync, realpathSync, statSync, type Dirent } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isLocked, updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { ancestors, isInside, projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { sharedFolders } from "tenon/plugin-api/kit/resource-places";
import { pluginEntries, readProjectSettings } from "./settings/files.ts";
import { Stamps } from "./trust-stamps.ts";

/** `empty` has nothing to trust; `changed` was trusted with other content. */
export type TrustState = "empty" | "trusted" | "untrusted" | "changed";

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*(?:\(\s*)?["'`](\.\.?(?:\/[^"'`\n]*)?)["'`]/g;
const EXTENSIONS = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "json"];

/** What comes and goes beside a settings file while it is saved. Nothing is loaded from these. */
const SAVING = /\/(\.tenon-\w+\.tmp|[^/]+\.(jsonc?|ya?ml)\.lock)$/;

const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

/** A project's `.tenon` directory and shared folders, and whether the user has accepted what they hold. */
export class ProjectTrust {
  readonly directory: string;
  readonly #store: string;
  readonly #isHome: boolean;
  readonly #lists: readonly string[];

  /** `lists` are the settings, beside `plugins`, that may name local code. */
  constructor(cwd: string, home: string, lists: readonly string[] = []) {
    this.#lists = lists;
    const root = projectRoot(cwd);
    const candidates = ancestors(cwd)
      .filter((directory) => isInside(root, directory))
      .map((directory) => join(directory, ".tenon"));
    this.directory = candidates.find((directory) => existsSync(directory)) ?? join(root, ".tenon");
    this.#store = join(home, "trust.json");
    this.#isHome = [home, join(homedir(), ".tenon")].map(realPath).includes(realPath(this.directory));
  }

  /** Names, for the user, the folders that trust is about. */
  get subject(): string {
    return this.#folders().join(", ") || this.directory;
  }

  async state(): Promise<TrustState> {
    const records = this.#records();
    let state = await this.#judge(records);
    if (state === "trusted" || state === "empty") return state;
    // Another tenon may have been between changing the directory and recording that it did.
    if (isLocked(this.#store) || this.#records() !== records) {
      await updateLockedFile(this.#store, async (text) => {
        state = await this.#judge(text);
        return text;
      });
    }
    return state;
  }

  /** The files that trust covers: the directory, listed local plugins, and what they import by path. */
  async files(): Promise<string[]> {
    const found = new Map<string, Kind>();
    const listed = (await readProjectSettings(this.directory)).flatMap((file) => [
      ...pluginEntries(file).map(({ spec }) => spec),
      ...this.#lists.flatMap((key) => file.values[key] ?? []).map((item) => valueAt(item, ["source"]) ?? item),
    ]);
    const paths = listed.filter((spec) => typeof spec === "string").map((spec) => resolveTyped(spec, this.directory));
    for (const entry of [...this.#contents(), ...paths.map((path) => ({ path }))]) collect(entry, found);
    return [...found.keys()].filter((path) => found.get(path)?.isFile()).toSorted();
  }

  grant(): Promise<void> {
    return this.#record(() => this.#fingerprint());
  }

  revoke(): Promise<void> {
    return this.#record(async () => undefined);
  }

  /** Runs one of tenon's own changes to the directory, which must neither end trust nor extend it to others' files. */
  preserve(change: () => Promise<void>): Promise<void> {
    return this.#record(async (accepted) => {
      const before = await this.#judge(this.#records());
      await change();
      return before === "trusted" || (before === "empty" && !this.#isHome) ? this.#fingerprint() : accepted;
    });
  }

  #records(): string {
    return existsSync(this.#store) ? readFileSync(this.#store, "utf8") : "";
  }

  #contents(): Entry[] {
    return this.#folders()
      .flatMap((folder) => contentsOf(realpathSync(folder)))
      .filter(({ path }) => !SAVING.test(path));
  }

  #folders(): string[] {
    return [this.directory, ...sharedFolders(this.directory)].filter((folder) => existsSync(join(folder, "/")));
  }

  async #judge(records: string): Promise<TrustState> {
    if (this.#isHome || this.#contents().length === 0) return "empty";
    const accepted = valueAt(records === "" ? {} : parseJsonc(records, this.#store), [this.directory]);
    if (typeof accepted !== "string") return "untrusted";
    const files = await this.files();
    const stamps = new Stamps(dirname(this.#store), this.directory, files, accepted);
    if (stamps.areKnown()) return "trusted";
    if (accepted !== (await this.#fingerprint(files))) return "changed";
    stamps.keep();
    return "trusted";
  }

  async #fingerprint(files?: readonly string[]): Promise<string> {
    const hash = (await import("node:crypto")).createHash("sha256");
    for (const file of files ?? (await this.files())) {
      const bytes = readFileSync(file);
      hash.update(`${file}\0${bytes.length}\0`).update(bytes);
    }
    return hash.digest("hex");
  }

  /** `decide` runs under the store's lock, so two processes cannot undo each other's record. */
  #record(decide: (accepted: unknown) => Promise<unknown>): Promise<void> {
    return updateLockedFile(this.#store, async (text) => {
      const records = parseJsonc(text, this.#store);
      const fingerprint = await decide(valueAt(records, [this.directory]));
      return `${JSON.stringify({ ...(isRecord(records) && records), [this.directory]: fingerprint }, null, 2)}\n`;
    });
  }
}

type Kind = Pick<Dirent, "isDirectory" | "isFile">;

/** `kind` is given only for a real path. A project may have hundreds of skills, so no file is looked up twice. */
interface Entry {
  readonly path: string;
  readonly kind?: Kind | undefined;
}

/** `directory` is a real path. */
function contentsOf(directory: string): Entry[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => name !== "node_modules" && name !== ".git")
    .map((entry) => ({ path: directory + sep + entry.name, kind: entry.isSymbolicLink() ? undefined : entry }));
}

function collect({ path, kind: known }: Entry, found: Map<string, Kind>): void {
  if (!known && !existsSync(path)) return;
  const real = known ? path : realpathSync(path);
  if (found.has(real)) return;
  const kind = known ?? statSync(real);
  found.set(real, kind);
  if (kind.isDirectory()) {
    for (const inner of contentsOf(real)) collect(inner, found);
  } else if (kind.isFile()) {
    for (const reference of referencesOf(real)) collect({ path: reference }, found);
  }
}

/** The files that a module may import by relative path, or that a manifest names as its `main`. */
function referencesOf(file: string): string[] {
  const pattern = /\.[cm]?[jt]sx?$/.test(file)
    ? RELATIVE_IMPORT
    : /\/(plugin|package)\.json$/i.test(file) && /"main"\s*:\s*"([^"]+)"/g;
  if (!pattern) return [];
  return [...readFileSync(file, "utf8").matchAll(pattern)]
    .map(([, specifier = ""]) => resolve(dirname(file), specifier))
    .flatMap((target) => {
      const stems = [target, target.replace(/\.[cm]?jsx?$/, ""), join(target, "index")];
      return [target, ...stems.flatMap((stem) => EXTENSIONS.map((extension) => `${stem}.${extension}`))];
    })
    .filter((path) => existsSync(path) && statSync(path).isFile());
}
