import { UsageError } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";

export interface GitSource {
  readonly kind: "git";
  readonly url: string;
  readonly ref: string | undefined;
  /** Where the package is in the repository. */
  readonly directory: string | undefined;
}

export type Source =
  | { readonly kind: "npm"; readonly name: string; readonly range: string | undefined }
  | GitSource
  /** An absolute path or a URL. */
  | { readonly kind: "tarball"; readonly location: string }
  | { readonly kind: "path"; readonly path: string };

const NPM = /^npm:((?:@[\w.~-]+\/)?\w[\w.~-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$/;
/** An `@` before the path belongs to a user name. */
const GIT = /^((?:[a-z+]+:\/\/[^/]*|[^/@]+@[^/:]+:)?[^@#]*)(?:@([^#]+))?(?:#(.+))?$/;

/** `base` is where a relative path starts. */
export function parseSource(text: string, base: string): Source {
  if (/\.(tgz|tar\.gz)$/.test(text)) {
    const location = text.replace(/^npm:/, "");
    return { kind: "tarball", location: /^https?:/.test(location) ? location : resolveTyped(location, base) };
  }
  if (text.startsWith("npm:")) {
    const [, name, range] = NPM.exec(text) ?? [];
    if (name === undefined) throw badSource(text, "it is not a package's name with an optional version");
    if (name === "tenon") throw badSource(text, "the package of that name on npm is not this program");
    return { kind: "npm", name, range };
  }
  if (!/^[a-z][a-z+]+:/.test(text)) return { kind: "path", path: resolveTyped(text, base) };
  const address = text.replace(/^github:/, "https://github.com/").replace(/^git(\+|:(?!\/\/))/, "");
  const [, place = "", ref, directory] = GIT.exec(address) ?? [];
  if (place === "" || place.startsWith("-") || ref?.startsWith("-") || directory?.split("/").includes("..")) {
    throw badSource(text, "it is not a repository with an optional @ref and #directory");
  }
  if (/^[.~/]/.test(place)) return { kind: "git", url: resolveTyped(place, base), ref, directory };
  if (/^(https?|ssh|git|file):\/\/|^[^/@]+@[^/:]+:/.test(place)) return { kind: "git", url: place, ref, directory };
  if (!text.startsWith("git:")) throw badSource(text, "tenon does not know that kind of source");
  return { kind: "git", url: `https://${place}`, ref, directory };
}

/** What stays the same across versions, and across the spellings of a repository's address. */
export function identityOf(source: Source): string {
  if (source.kind === "npm") return `npm:${source.name}`;
  if (source.kind !== "git") return source.kind === "path" ? source.path : source.location;
  const place = source.url.replace(/^([a-z]+:\/\/)?([^/@]+@)?/, "").replace(/(\.git)?\/?$/, "");
  return `git:${place.replace(":", "/")}#${source.directory ?? ""}`;
}

/** For messages and shared files: an address may hold a password or a token. */
export const withoutSecrets = (text: string): string => text.replace(/(https?:\/\/)[^/@\s]+@/g, "$1");

function badSource(text: string, problem: string): UsageError {
  return new UsageError(`Cannot use "${withoutSecrets(text)}" as a package: ${problem}.`, {
    code: "bad_source",
    remedy: "Write npm:name@version, git:host/path@ref, a URL, or the path of a directory or tarball.",
  });
}
