import type { Environment } from "tenon/plugin-api";
import { ProviderError, type ApiRequest } from "tenon/plugin-api/providers";
import { profileOf, profileRegion } from "./profile.ts";

/** Stands for the endpoint of the user's region. */
const PLACEHOLDER_HOST = "bedrock-runtime.amazonaws.com";
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;
/** Anyone can have a name under amazonaws.com, so only Bedrock's own shapes count. */
const BEDROCK_HOST =
  /^(?:vpce-[\w-]+\.)?bedrock-runtime(?:-fips)?\.([^.]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/;

/** Where requests go, and for which region they are signed. */
export class Destinations {
  readonly #env: Environment;
  #region: string | undefined;

  constructor(env: Environment) {
    this.#env = env;
  }

  async urlOf({ baseUrl, model, stream }: ApiRequest): Promise<URL> {
    const url = new URL(baseUrl);
    if (url.hostname === PLACEHOLDER_HOST) {
      const region = await this.#usersRegion();
      url.hostname = `bedrock-runtime.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
    }
    const route = `/model/${encodeURIComponent(model.id)}/${stream ? "converse-stream" : "converse"}`;
    url.pathname = url.pathname.replace(/\/+$/, "") + route;
    return url;
  }

  /** Nothing for a server that may not be shown the user's AWS credentials. */
  async signingRegion(url: URL): Promise<string | undefined> {
    const named = BEDROCK_HOST.exec(url.hostname)?.[1] ?? "";
    if (url.protocol === "https:" && REGION.test(named)) return named;
    const configured = this.#env["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]?.trim() ?? "";
    const own = configured.includes("://") ? configured : `https://${configured}`;
    return URL.canParse(own) && new URL(own).origin === url.origin ? this.#usersRegion() : undefined;
  }

  async #usersRegion(): Promise<string> {
    const env = this.#env;
    this.#region ??=
      env["AWS_REGION"]?.trim() || env["AWS_DEFAULT_REGION"]?.trim() || (await profileRegion(profileOf(env)));
    if (this.#region && REGION.test(this.#region)) return this.#region;
    const problem = this.#region
      ? `"${this.#region}" is not an AWS region.`
      : "Bedrock needs an AWS region, and none is set.";
    throw new ProviderError("rejected", problem, {
      remedy: "Set AWS_REGION, for example to us-east-1, or give your AWS profile a region.",
    });
  }
}
