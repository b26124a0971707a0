import { createHash, type Hash } from "node:crypto";
import { once } from "node:events";
import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import { messageOf, type Host } from "tenon/plugin-api";
import type { TurnsBody } from "tenon/plugin-api/kit/claude-turns";
import { ProviderError, type Endpoint } from "tenon/plugin-api/providers";
import { Redaction } from "tenon/plugin-api/redaction";
import { profileOf } from "./profile.ts";

interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
}

/** Signs requests with the user's AWS credentials. */
export class Signer {
  readonly #host: Host;
  readonly #prefixes = new WeakMap<object, { readonly hash: Hash; readonly length: number }>();
  #chain: (() => Promise<Keys>) | undefined;

  constructor(host: Host) {
    this.#host = host;
  }

  async headersFor(
    { scope, signal }: Endpoint,
    url: URL,
    region: string,
    body: TurnsBody,
  ): Promise<Record<string, string>> {
    const digest = this.#digest(body);
    signal.throwIfAborted();
    // The libraries take no signal, and a credential process can wait for ever.
    const aborted = once(signal, "abort").then(() => Promise.reject<Keys>(signal.reason));
    const credentials = await Promise.race([this.#keys(region), aborted]);
    if (scope.has(Redaction)) {
      const redaction = await scope.load(Redaction);
      // AWS quotes the signed headers, the session token among them, when it rejects a signature.
      for (const secret of [credentials.secretAccessKey, credentials.sessionToken]) if (secret) redaction.add(secret);
    }
    const { headers } = await new SignatureV4({ service: "bedrock", region, credentials, sha256: Sha256 }).sign({
      method: "POST",
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { host: url.host, "x-amz-content-sha256": digest },
    });
    return headers;
  }

  /** The body's SHA-256. What it shares with the thread's last body is not hashed again. */
  #digest({ bytes, stableLength, lineage }: TurnsBody): string {
    const { hash, length } = this.#prefixes.get(lineage) ?? { hash: createHash("sha256"), length: 0 };
    hash.update(bytes.subarray(length, stableLength));
    this.#prefixes.set(lineage, { hash, length: stableLength });
    return hash.copy().update(bytes.subarray(stableLength)).digest("hex");
  }

  /** As in the AWS CLI, keys in the environment come before any profile. */
  async #keys(region: string): Promise<Keys> {
    const { env } = this.#host;
    const [accessKeyId, secretAccessKey, sessionToken] = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"].map(
      (name) => env[`AWS_${name}`]?.trim(),
    );
    if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
    this.#chain ??= (await import("@aws-sdk/credential-provider-node")).defaultProvider({
      ...profileOf(env),
      parentClientConfig: { region },
    });
    return this.#chain().catch((cause: unknown) => {
      throw new ProviderError("account", `There are no usable AWS credentials: ${messageOf(cause)}`, {
        remedy: "Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE, or sign in again with `aws sso login`.",
        cause,
      });
    });
  }
}
