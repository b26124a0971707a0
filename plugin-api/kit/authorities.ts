import { existsSync, readFileSync } from "node:fs";
import { UsageError } from "../errors.ts";
import type { Environment } from "../host.ts";
import type { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { resolveTyped } from "./paths.ts";

const CaFile = defineSetting<string | undefined>("httpCaFile");

/** TLS options. Naming any authority replaces Node's own list, and what NODE_EXTRA_CA_CERTS adds, so both are put back. */
export function trustedAuthorities(settings: Settings, env: Environment): { ca?: string[] } {
  const setting = settings.layersOf(CaFile).at(-1);
  const configured = setting && resolveTyped(setting.value, setting.base);
  if (configured !== undefined && !existsSync(configured)) {
    throw new UsageError(`httpCaFile names ${configured}, which does not exist.`, {
      code: "bad_setting",
      remedy: "Correct the path.",
    });
  }
  if (configured === undefined && (!env["SSL_CERT_FILE"] || env["SSL_CERT_FILE"] === env["NODE_EXTRA_CA_CERTS"]))
    return {};
  const files = [configured, env["SSL_CERT_FILE"], env["NODE_EXTRA_CA_CERTS"]].flatMap((file) =>
    file && existsSync(file) ? [file] : [],
  );
  const { rootCertificates } = process.getBuiltinModule("node:tls");
  return { ca: [...rootCertificates, ...files.map((file) => readFileSync(file, "utf8"))] };
}
