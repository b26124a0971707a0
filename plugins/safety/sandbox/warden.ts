import { readlinkSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import { Host, messageOf, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { entryAt, followLinks } from "tenon/plugin-api/kit/links";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import type { GuardedPaths } from "tenon/plugin-api/permissions";
import { readablePaths } from "tenon/plugin-api/kit/readable-paths";
import { Workspace } from "tenon/plugin-api/workspace";
import { findProgram, isWithin, real, type CrashGuard, type Policy } from "./backend.ts";
import { Committed } from "./committed.ts";
import { disarm, setAside } from "./disarm.ts";
import { commonDirOf, GitConfigs, gitDirOf, isGitDir, withHooks, withRelatives } from "./git-layout.ts";
import { codePaths, SYSTEM_SECRETS, userGitConfigs, userHome } from "./places.ts";
import { Survey } from "./survey.ts";

/** Those that no other of the paths holds. */
function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter(
    (path) =>
      !ancestors(path)
        .slice(1)
        .some((above) => all.has(above)),
  );
}

/**
 * Decides what each command may touch, and afterwards undoes what no mount can prevent: making a path that did not
 * exist, or replacing a link.
 */
export class Warden {
  readonly #scope: Scope;
  readonly #roots: readonly string[];
  readonly #home: string;
  /** tenon's own directories, which no approval opens. */
  readonly #private: readonly string[];
  readonly #configs: GitConfigs;
  readonly #writable: readonly string[];
  readonly #code: readonly string[];
  readonly #committed = new Committed();
  /** Git directories and `.git` entries that commands made. They stay writable, and are disarmed after each command. */
  readonly #made = new Set<string>();
  /** Those that were there before. */
  readonly #users = new Set<string>();
  readonly #absent = new Set<string>();
  readonly #links = new Map<string, string>();
  readonly #readOnly = new Set<string>();
  /** What the user has let a command or a tool write since the last `forget`. */
  readonly #approved = new Set<string>();
  #survey: Survey | undefined;
  #surveyed = "";

  constructor(scope: Scope, scratch: string) {
    const { env, home } = scope.use(Host);
    this.#scope = scope;
    this.#roots = scope.use(Workspace).roots;
    this.#home = userHome(scope);
    this.#private = [real(home), scratch];
    this.#configs = new GitConfigs(findProgram("git", env, this.#roots), this.#home);
    this.#writable = [...this.#roots, ...this.#roots.flatMap((root) => this.#configs.sharedDirOf(root) ?? [])];
    this.#code = codePaths(scope);
  }

  /** It names only paths that are safe to look for, and no root that holds the worktrees in tenon's home. */
  get crashGuard(): CrashGuard {
    return {
      absent: [...this.#absent].filter((path) => entryAt(dirname(path))),
      roots: this.#roots.filter((root) => !this.#private.some((own) => isInside(root, own))),
      known: [...this.#users],
    };
  }

  approve(path: string): void {
    this.#approved.add(path);
    for (const absent of this.#absent) if (isInside(absent, path)) this.#absent.delete(absent);
  }

  /** Takes what is on disk now to be the user's. Call it when no command can have run since the last `sweep`. */
  forget(): void {
    for (const known of [this.#absent, this.#links, this.#readOnly, this.#approved, this.#users]) known.clear();
    for (const path of this.#made) if (!entryAt(path)) this.#made.delete(path);
  }

  /** `granted` is what the user has allowed this command besides. */
  async policy(guarded: GuardedPaths, granted: readonly string[]): Promise<Policy> {
    const survey = this.#surveyFor(guarded);
    await survey.refresh();
    for (const path of granted) this.approve(path);
    const writable = [...this.#writable, ...granted.filter((path) => !isWithin(this.#writable, path))];
    const isGranted = (path: string): boolean => granted.some((grant) => isInside(path, grant));

    const secrets = survey
      .all("secret")
      .map(real)
      .filter((path) => entryAt(path) && !isGranted(path));
    const isShared = (path: string): boolean =>
      isWithin(this.#roots, path) && !survey.isRuled(path) && this.#committed.has(path);
    const system = [...this.#private, ...SYSTEM_SECRETS].filter((path) => entryAt(path)).map(real);
    const hidden = outermost([...system, ...survey.unread(), ...secrets.filter((path) => !isShared(path))]);

    const gitDirs = this.#usersGitDirs(survey, granted);
    const followed = this.#obeyed(survey, guarded, gitDirs, granted).map(followLinks);
    const isOpen = (path: string): boolean => isWithin(writable, path) && !isGranted(path);
    const kept = outermost(
      followed
        .map(({ path }) => path)
        .filter((path) => isOpen(path) && !isWithin(hidden, path) && !gitDirs.includes(path)),
    );
    const links = followed.flatMap((way) => [...way.links]).filter(([link]) => isOpen(link));
    const [readOnly, absent] = [kept.filter((path) => entryAt(path)), kept.filter((path) => !entryAt(path))];
    for (const path of survey.all("readOnly")) this.#readOnly.add(path);
    for (const path of absent) this.#absent.add(path);
    for (const [link, target] of links) this.#links.set(link, target);

    // A secret that is known by its name alone stays hidden wherever its directory goes.
    const fixed = [
      ...kept,
      ...links.map(([link]) => link),
      ...hidden.filter((path) => !survey.isSecret(`/elsewhere/${basename(path)}`)),
    ];
    const pinned = [...new Set(fixed.flatMap((path) => ancestors(dirname(path))))].filter(
      (path) => isWithin(writable, path) && !isWithin(readOnly, path) && entryAt(path)?.isDirectory(),
    );
    return { writable, readOnly: [...readOnly, ...this.#shown(writable)], hidden, pinned, absent };
  }

  /** Undoes what has been planted since `policy`, and says so. */
  async sweep(): Promise<string[]> {
    const survey = this.#survey;
    if (!survey) return [];
    await survey.refresh();
    const notes: string[] = [];
    const attempt = (path: string, undo: () => string[]): void => {
      try {
        notes.push(
          ...undo().map(
            (aside) => `The sandbox moved to ${aside} a path that is guarded, or that would take effect outside it.`,
          ),
        );
      } catch (error) {
        notes.push(`The sandbox could not make ${path} harmless (${messageOf(error)}). Tell the user.`);
      }
    };
    for (const [link, target] of this.#links) attempt(link, () => restoreLink(link, target));
    for (const path of this.#absent) attempt(path, () => removePlanted(path));
    const isNew = (path: string): boolean =>
      !this.#readOnly.has(path) && ![...this.#approved].some((grant) => isInside(path, grant) || isInside(grant, path));
    for (const path of outermost(survey.all("readOnly").filter(isNew))) {
      if (!/\.blocked-\w+$/.test(path)) attempt(path, () => (entryAt(path) ? [setAside(path)] : []));
    }
    for (const path of [...survey.all("git"), ...this.#gitDirs(survey, [])]) {
      if (this.#users.has(path) || !isWithin(this.#writable, path) || isWithin(this.#private, path)) continue;
      this.#made.add(path);
      if (entryAt(path)?.isDirectory()) attempt(path, () => disarm(path));
    }
    return notes;
  }

  close(): void {
    this.#survey?.close();
  }

  #surveyFor(guarded: GuardedPaths): Survey {
    const key = JSON.stringify(guarded);
    if (this.#survey && this.#surveyed === key) return this.#survey;
    this.close();
    this.#surveyed = key;
    const mainCheckouts = this.#writable.filter((path) => basename(path) === ".git").map(dirname);
    return (this.#survey = new Survey(guarded, this.#roots, [this.#home, ...mainCheckouts], this.#private));
  }

  #gitDirs(survey: Survey, granted: readonly string[]): Set<string> {
    const dotGits = [
      ...survey.all("git"),
      ...granted.map((path) => join(path, ".git")).filter((path) => entryAt(path)),
    ];
    return withRelatives([...dotGits.map(gitDirOf), ...survey.all("head").map(dirname).filter(isGitDir)]);
  }

  #usersGitDirs(survey: Survey, granted: readonly string[]): string[] {
    const gitDirs = [...this.#gitDirs(survey, granted)].filter(
      (path) => !this.#made.has(path) && entryAt(path)?.isDirectory(),
    );
    for (const path of gitDirs) this.#users.add(path);
    return gitDirs;
  }

  /** All that tenon or git would run or obey outside the sandbox, and what the user's rules keep from being written. */
  #obeyed(survey: Survey, guarded: GuardedPaths, gitDirs: readonly string[], granted: readonly string[]): string[] {
    const dotGits = survey.all("git").filter((path) => !this.#made.has(path));
    for (const path of dotGits) this.#users.add(path);
    const configsOf = (gitDir: string): string[] => [
      join(commonDirOf(gitDir), "config"),
      join(gitDir, "config.worktree"),
    ];
    const global = userGitConfigs(this.#scope);
    return [
      ...this.#code,
      ...[...this.#roots, ...granted.filter((path) => entryAt(path)?.isDirectory())].map((root) =>
        join(root, ".tenon"),
      ),
      ...survey.all("readOnly"),
      ...guarded.write
        .map((glob) => picomatch.scan(glob, { unescape: true }))
        .flatMap(({ base, glob }) => (base.length > 1 && (glob === "" || glob === "**") ? [base] : [])),
      ...global,
      ...dotGits.flatMap((dotGit) => [
        dotGit,
        ...this.#configs.obeyed([...global, ...configsOf(gitDirOf(dotGit))], dirname(dotGit)),
      ]),
      ...gitDirs.flatMap((gitDir) => [
        join(gitDir, "commondir"),
        ...this.#configs.obeyed(configsOf(gitDir), gitDir),
        ...withHooks(join(commonDirOf(gitDir), "hooks")),
      ]),
    ];
  }

  /** What commands may read though it lies in a directory that they do not see. */
  #shown(writable: readonly string[]): string[] {
    const output = this.#scope.has(Session) ? [real(this.#scope.use(Session).log.outputDir)] : [];
    const home = this.#home.startsWith("/tmp/") ? [this.#home] : [];
    const state = real(this.#scope.use(Host).home);
    const opened = readablePaths(this.#scope).filter(
      (path) => isWithin([state, "/tmp"], path) && !isWithin(writable, path),
    );
    return [...output, ...opened, ...home].filter((path) => entryAt(path) && !writable.includes(path));
  }
}

function restoreLink(link: string, target: string): string[] {
  const stats = entryAt(link);
  if (stats?.isSymbolicLink() && readlinkSync(link) === target) return [];
  const moved = stats ? [setAside(link)] : [];
  symlinkSync(target, link);
  return moved;
}

/** `path` had no link on its way. If it has one now, that is what was planted, and what it leads to is left alone. */
function removePlanted(path: string): string[] {
  const planted = ancestors(path).findLast((step) => entryAt(step)?.isSymbolicLink()) ?? (entryAt(path) && path);
  return planted ? [setAside(planted)] : [];
}
