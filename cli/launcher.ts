#!/usr/bin/env node
// Runs the bundle with V8's code cache, which spares each start the parsing and compiling.
// The cache is only ever a short cut: without it, or with a wrong one, the bundle is compiled as usual.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { homeOf } from "../kernel/home.ts";
import type { Outcome } from "./main.ts";

/** A hash of the bundle, put here by the build. V8 itself checks only the source's length. */
declare const BUILD_ID: string;

type Bundle = (load: NodeJS.Require, filename: string) => (argv: string[]) => Promise<Outcome>;

const bundleFile = join(__dirname, "main.js");
const cacheFile = join(homeOf(process.env), "cache", `code-${process.version}-${process.arch}`);

/** V8 does not check the cached code, and crashes on some damage to it. */
const headerFor = (code: Buffer): string => BUILD_ID + crc32(code).toString(16).padStart(8, "0");
const HEADER_LENGTH = BUILD_ID.length + 8;

function readCache(): Buffer | undefined {
  try {
    const bytes = readFileSync(cacheFile);
    const code = bytes.subarray(HEADER_LENGTH);
    return bytes.toString("latin1", 0, HEADER_LENGTH) === headerFor(code) ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(script: Script): void {
  try {
    const temporary = `${cacheFile}.${process.pid}`;
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    writeFileSync(temporary, Buffer.concat([Buffer.from(headerFor(code)), code]), { mode: 0o600 });
    renameSync(temporary, cacheFile);
  } catch {
    // A read-only home costs speed and nothing else.
  }
}

const cachedData = readCache();
// The build escapes everything outside ASCII.
const script = new Script(readFileSync(bundleFile, "latin1"), {
  filename: bundleFile,
  ...(cachedData && { cachedData }),
});
const main = (script.runInThisContext() as Bundle)(require, bundleFile);

void main(process.argv.slice(2)).then(({ exitCode, warm }) => {
  if (warm && (!cachedData || script.cachedDataRejected)) writeCache(script);
  process.exit(exitCode);
});
