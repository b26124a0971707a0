// The validators that the build made. They lie in one file, of which a run reads only those that it uses.
import { closeSync, openSync, readSync } from "node:fs";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";
import { crc32 } from "node:zlib";
import equal from "ajv/dist/runtime/equal.js";
import ucs2length from "ajv/dist/runtime/ucs2length.js";
import type { CompiledSchema, Precompiled } from "../kernel/schemas.ts";

export const VALIDATORS_FILE = "validators.jsonl";

/** By the CRC of a schema's JSON: where its record, `[json, code]`, lies in the file. */
export type ValidatorIndex = Readonly<Record<number, readonly [start: number, length: number]>>;

function readRecord(start: number, length: number): [json: string, code: string] {
  const [bytes, fd] = [Buffer.allocUnsafe(length), openSync(join(dirname(import.meta.filename), VALIDATORS_FILE), "r")];
  try {
    return JSON.parse(bytes.toString("utf8", 0, readSync(fd, bytes, 0, length, start)));
  } finally {
    closeSync(fd);
  }
}

export const precompiled =
  (index: ValidatorIndex): Precompiled =>
  (text) => {
    const place = index[crc32(text)];
    const [json, code = ""] = place ? readRecord(...place) : [];
    if (json !== text) return undefined;
    const module = { exports: undefined as CompiledSchema | undefined };
    const runtime = (name: string): object => ({ default: unwrapped(name.endsWith("equal") ? equal : ucs2length) });
    compileFunction(code, ["module", "require"])(module, runtime);
    return module.exports;
  };

const unwrapped = (helper: object): unknown => ("default" in helper ? helper.default : helper);
