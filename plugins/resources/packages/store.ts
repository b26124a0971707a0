// Fetched packages, shared by the user and all projects: `<id>/package` holds the files, `<id>/node_modules`
// the dependencies, and `<id>/record.json` all that a start needs to know.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Host, ModuleLoaders, type Scope } from "tenon/plugin-api";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import type { Contents, Package } from "./package.ts";

export interface StoreRecord extends Contents {
  /** As in the lock file. */
  readonly hash: string;
  /** The hash after any install scripts. */
  readonly seal: string;
  /** What the contents were read with. */
  readonly reader: string;
}

export type StoredPackage = Package & StoreRecord & { readonly verify: () => Promise<void> };

export class Store {
  readonly directory: string;
  readonly reader: string;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    const { home, version } = scope.use(Host);
    this.#scope = scope;
    this.directory = join(existsSync(home) ? realpathSync(home) : home, "packages");
    this.reader = [version, ...scope.list(ModuleLoaders).keys()].join(" ");
  }

  ids(): string[] {
    return existsSync(this.directory) ? readdirSync(this.directory).filter((name) => !name.startsWith(".")) : [];
  }

  record(id: string): StoreRecord | undefined {
    try {
      return tryParseJson(readFileSync(`${this.directory}/${id}/record.json`, "utf8")) as StoreRecord | undefined;
    } catch {
      return undefined;
    }
  }

  /** Nothing if it is not installed. Its files are read only if tenon or its loaders have changed since. */
  async open(id: string): Promise<StoredPackage | undefined> {
    const record = this.record(id);
    if (!record) return undefined;
    const directory = `${this.directory}/${id}/package`;
    const verify = async (): Promise<void> => {
      const { demandHash, hashDirectory } = await import("./hash.ts");
      const remedy = "Run `tenon install` to restore it.";
      demandHash(`the package ${record.name}`, record.seal, hashDirectory(directory), remedy);
    };
    if (record.reader === this.reader) return { ...record, directory, verify };

    await verify();
    const contents = await (await import("./contents.ts")).readContents(this.#scope, directory, record.name);
    const renewed = { ...record, ...contents, reader: this.reader };
    const { replaceFile } = await import("tenon/plugin-api/kit/replace-file");
    try {
      replaceFile(join(this.directory, id, "record.json"), JSON.stringify(renewed));
    } catch {
      // A read-only home costs speed and nothing else.
    }
    return { ...renewed, directory, verify };
  }
}
