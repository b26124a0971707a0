// chain.jsonl has a line for each file, whose hash covers the line before. The seal is the hash of that whole file.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Evidence } from "tenon/plugin-api/evidence";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";

const [CHAIN, SEAL] = ["chain.jsonl", "seal"];

interface Link {
  readonly file: string;
  readonly sha256: string;
}

const sha256 = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex");

function chainOf(links: readonly Link[]): string {
  let hash = "";
  const lines = links.map((link) => {
    hash = sha256(`${hash}\n${link.file}\n${link.sha256}`);
    return `${JSON.stringify({ file: link.file, sha256: link.sha256, hash })}\n`;
  });
  return lines.join("");
}

export const seal: Evidence["seal"] = (directory, files) => {
  const chain = chainOf(files.map((file) => ({ file, sha256: sha256(readFileSync(join(directory, file))) })));
  const digest = `sha256:${sha256(chain)}`;
  writeFileSync(join(directory, CHAIN), chain);
  writeFileSync(join(directory, SEAL), `${digest}\n`);
  return digest;
};

function linksIn(chain: Buffer): Link[] {
  const records = chain.toString().split("\n").slice(0, -1).map(tryParseJson);
  return records.map((record) => ({
    file: String(valueAt(record, ["file"])),
    sha256: String(valueAt(record, ["sha256"])),
  }));
}

/** Only plain files that are really in the directory are read, whatever the chain names. */
export const verify: Evidence["verify"] = (directory) => {
  const failure = (problem: string): ReturnType<Evidence["verify"]> => ({ seal: undefined, problems: [problem] });
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    return failure(`${directory} is not a directory.`);
  const entries = readdirSync(directory, { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );
  const present = new Map(
    entries.map((entry) => [relative(directory, join(entry.parentPath, entry.name)), entry.isFile()]),
  );
  const read = (file: string): Buffer | undefined =>
    present.get(file) ? readFileSync(join(directory, file)) : undefined;

  const chain = read(CHAIN);
  if (!chain) return failure(`${CHAIN} is missing.`);
  const links = linksIn(chain);
  if (!chain.equals(Buffer.from(chainOf(links)))) return failure(`${CHAIN} has been changed.`);
  const digest = `sha256:${sha256(chain)}`;
  const known = new Set([CHAIN, SEAL, ...links.map(({ file }) => file)]);
  const problems = [
    ...(read(SEAL)?.equals(Buffer.from(`${digest}\n`)) ? [] : [`${SEAL} does not match ${CHAIN}.`]),
    ...links.flatMap(({ file, sha256: wanted }) => {
      const content = read(file);
      return content && sha256(content) === wanted ? [] : [`${file} ${content ? "has been changed" : "is missing"}.`];
    }),
    ...[...present.keys()].filter((file) => !known.has(file)).map((file) => `${file} is not part of the evidence.`),
  ];
  return { seal: digest, problems };
};
