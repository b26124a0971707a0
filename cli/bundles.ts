// Runs the bundles with V8's code cache, which spares each start the parsing and compiling.
// The cache is only ever a short cut: without it, or with a wrong one, a bundle is compiled as usual.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import type { Outcome } from "./main.ts";
import type { AgentOptions, EmbeddedAgent } from "./sdk/types.ts";

/** A hash of the bundles, put here by the build. V8 itself checks only the source's length. */
declare const BUILD_ID: string;

type Bundle<T> = (load: NodeJS.Require, filename: string, loadSide: typeof loadSideBundle, api?: unknown) => T;

let [home, variant] = ["", ""];

const cacheFileOf = (name: string, directory = join(home, "cache")): string =>
  join(directory, `code-${process.version}-${process.arch}-${variant}${name}`);

/** Marks the cache of a run that compiled only part of what matters. It serves until a better one is made. */
const PARTIAL = "-partial";

/** V8 does not check the cached code, and crashes on some damage to it. */
const headerFor = (code: Buffer): string => BUILD_ID + crc32(code).toString(16).padStart(8, "0");
const HEADER_LENGTH = BUILD_ID.length + 8;

function readCache(file: string): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    const code = bytes.subarray(HEADER_LENGTH);
    return bytes.toString("latin1", 0, HEADER_LENGTH) === headerFor(code) ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(name: string, script: Script): void {
  try {
    const cacheFile = cacheFileOf(name);
    const temporary = `${cacheFile}.${process.pid}`;
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    writeFileSync(temporary, Buffer.concat([Buffer.from(headerFor(code)), code]), { mode: 0o600 });
    renameSync(temporary, cacheFile);
  } catch {
    // A read-only home costs speed and nothing else.
  }
}

/** The bundles that have no full cache in the home, and whether a stand-in for one was accepted. */
const uncached = new Map<string, { readonly script: Script; hasStandIn: boolean }>();
const sideBundles = new Map<string, unknown>();

function run<T>(name: string, encoding: BufferEncoding, api?: unknown): T {
  const filename = join(__dirname, `${name}.js`);
  const own = readCache(cacheFileOf(name));
  const cachedData = own ?? readCache(cacheFileOf(name + PARTIAL)) ?? readCache(cacheFileOf(name, __dirname));
  const script = new Script(readFileSync(filename, encoding), { filename, ...(cachedData && { cachedData }) });
  const isAccepted = cachedData !== undefined && !script.cachedDataRejected;
  if (!own || !isAccepted) uncached.set(name, { script, hasStandIn: isAccepted && !own });
  return (script.runInThisContext() as Bundle<T>)(require, filename, loadSideBundle, api);
}

/** A side bundle gives a promise of its exports, and a library gives them at once. */
function loadSideBundle(name: string, api?: unknown): unknown {
  if (!sideBundles.has(name)) sideBundles.set(name, run(name, "utf8", api));
  return sideBundles.get(name);
}

export interface Program {
  main(argv: string[]): Promise<Outcome>;
  embed(options: AgentOptions): Promise<EmbeddedAgent>;
}

/** Call it once. The caches are kept under `tenonHome`, with `prefix` before their names. */
export function loadProgram(tenonHome: string, prefix = ""): Program {
  [home, variant] = [tenonHome, prefix];
  // The build escapes everything outside ASCII in this one.
  return run("main", "latin1");
}

/** Writes the caches that were missing: full ones of the bundles that `isWarm` picks, and partial ones of the rest. */
export function saveCaches(isWarm: (bundle: string) => boolean): void {
  for (const [name, bundle] of uncached) {
    if (isWarm(name) && uncached.delete(name)) writeCache(name, bundle.script);
    else if (!bundle.hasStandIn) writeCache(name + PARTIAL, bundle.script);
    bundle.hasStandIn = true;
  }
}
