#!/usr/bin/env node
// Runs the bundles with V8's code cache, which spares each start the parsing and compiling.
// The cache is only ever a short cut: without it, or with a wrong one, a bundle is compiled as usual.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { homeOf } from "../kernel/home.ts";
import type { Outcome } from "./main.ts";

/** A hash of the bundles, put here by the build. V8 itself checks only the source's length. */
declare const BUILD_ID: string;

type Bundle<T> = (load: NodeJS.Require, filename: string, loadSide: typeof loadSideBundle, api?: unknown) => T;

const cacheFileOf = (name: string): string =>
  join(homeOf(process.env), "cache", `code-${process.version}-${process.arch}-${name}`);

/** V8 does not check the cached code, and crashes on some damage to it. */
const headerFor = (code: Buffer): string => BUILD_ID + crc32(code).toString(16).padStart(8, "0");
const HEADER_LENGTH = BUILD_ID.length + 8;

function readCache(name: string): Buffer | undefined {
  try {
    const bytes = readFileSync(cacheFileOf(name));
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

const uncached = new Map<string, Script>();
const sideBundles = new Map<string, Promise<unknown>>();

function run<T>(name: string, encoding: BufferEncoding, api?: unknown): T {
  const filename = join(__dirname, `${name}.js`);
  const cachedData = readCache(name);
  const script = new Script(readFileSync(filename, encoding), { filename, ...(cachedData && { cachedData }) });
  if (!cachedData || script.cachedDataRejected) uncached.set(name, script);
  return (script.runInThisContext() as Bundle<T>)(require, filename, loadSideBundle, api);
}

async function loadSideBundle(name: string, api: unknown): Promise<unknown> {
  if (!sideBundles.has(name)) sideBundles.set(name, run(name, "utf8", api));
  return sideBundles.get(name);
}

// The build escapes everything outside ASCII in this one.
const main = run<(argv: string[]) => Promise<Outcome>>("main", "latin1");

void main(process.argv.slice(2)).then(({ exitCode, warm }) => {
  for (const [name, script] of uncached) if (name === "main" ? warm : exitCode === 0) writeCache(name, script);
  process.exit(exitCode);
});
