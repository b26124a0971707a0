import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";

export interface Profile {
  readonly profile: string | undefined;
  /** The credentials file. */
  readonly filepath: string;
  readonly configFilepath: string;
}

/** Which profile the environment chooses, in the terms of the AWS libraries. */
export function profileOf(env: Environment): Profile {
  const home = env["HOME"] || homedir();
  const file = (variable: string, name: string): string =>
    env[variable]?.replace(/^~(?=\/)/, () => home) || join(home, ".aws", name);
  return {
    profile: env["AWS_PROFILE"] || undefined,
    filepath: file("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    configFilepath: file("AWS_CONFIG_FILE", "config"),
  };
}

export async function profileRegion({
  profile = "default",
  filepath,
  configFilepath,
}: Profile): Promise<string | undefined> {
  const files = await Promise.all([filepath, configFilepath].map((path) => readFile(path, "utf8").catch(() => "")));
  let section: string | undefined;
  for (const line of files.join("\n").split("\n")) {
    section = /^\s*\[\s*(?!\s)(?:profile\s+(?!\s))?["']?(.*?)(?<!\s)["']?\s*\]/.exec(line)?.[1] ?? section;
    const region = /^\s*region\s*=\s*(\S+)/.exec(line)?.[1];
    if (region && section === profile) return region;
  }
  return undefined;
}
