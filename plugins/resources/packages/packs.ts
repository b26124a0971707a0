// A pack is a package at an exact version, which a run can demand down to its bytes.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { printReport } from "tenon/plugin-api/kit/report";
import { readContents } from "./contents.ts";
import { demandHash, hashDirectory, normalHash, pinFile, readPin } from "./hash.ts";
import { openLocal } from "./local.ts";
import type { Package } from "./package.ts";
import { Store } from "./store.ts";

const PACK = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)@(\w[\w.+-]*)$/;

interface Candidate {
  readonly hash: string;
  readonly open: () => Promise<Package | undefined>;
}

/** Looks in `packs/<id>/<version>` of a trusted project, then of the user, then among the installed packages. */
export async function openPack(scope: Scope): Promise<Package> {
  const args = scope.use(Args);
  const [typed, name, version] = PACK.exec(args.string("pack") ?? "") ?? [];
  if (name === undefined || version === undefined) {
    const problem = args.has("pack") ? "--pack needs an id and an exact version." : "--pack-hash needs --pack.";
    throw new UsageError(problem, { code: "bad_flag", remedy: "For example: --pack review@1.2.0" });
  }
  const candidates = inFolders(scope, name, version) ?? inStore(new Store(scope), name, version);
  const wanted = args.has("pack-hash") ? normalHash(args.string("pack-hash") ?? "") : undefined;
  if (wanted === undefined && new Set(candidates.map(({ hash }) => hash)).size > 1) {
    const remedy = `Choose one with --pack-hash: ${candidates.map(({ hash }) => hash).join(", ")}`;
    throw new UsageError(`${typed} is installed with more than one content.`, { code: "ambiguous_pack", remedy });
  }
  const chosen = candidates.find(({ hash }) => hash === wanted) ?? candidates[0];
  const found = await chosen?.open();
  if (!chosen || !found) {
    const remedy = `Install that version from npm, git or a tarball, or put it in ${join(scope.use(Host).home, "packs", name, version)}.`;
    throw new UsageError(`There is no pack ${typed}.`, { code: "package_not_found", remedy });
  }
  demandHash(`the pack ${typed}`, wanted ?? chosen.hash, chosen.hash, "Restore the pack, or correct --pack-hash.");
  await found.verify?.();
  return found;
}

function inFolders(scope: Scope, name: string, version: string): Candidate[] | undefined {
  const { projectDir, home } = scope.use(Host);
  const path = [projectDir ?? home, home]
    .map((base) => join(base, "packs", name, version))
    .find((inner) => existsSync(inner));
  if (path === undefined) return undefined;
  return [{ hash: hashDirectory(path, { inPlace: true }), open: () => openLocal(scope, path, name) }];
}

function inStore(store: Store, name: string, version: string): Candidate[] {
  return store.ids().flatMap((id) => {
    const record = store.record(id);
    return record?.name === name && record.version === version ? { hash: record.hash, open: () => store.open(id) } : [];
  });
}

export async function pinCommand(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const directory = resolveTyped(args.positionals[0] ?? "", scope.use(Host).cwd);
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`${directory} is not a directory.`, {
      code: "bad_source",
      remedy: "Name a package's directory.",
    });
  }
  const { checkPackage } = await import("./checks.ts");
  checkPackage(scope, { ...(await readContents(scope, directory)), directory });
  const [hash, pinned] = [hashDirectory(directory, { inPlace: true }), readPin(directory)];
  if (!args.has("force")) demandHash(directory, pinned ?? hash, hash, "If the change is meant, add --force.");
  if (pinned !== hash) replaceFile(pinFile(directory), `${hash}\n`);
  printReport(scope, { directory, hash, changed: pinned !== hash }, `${hash}\n`);
}
