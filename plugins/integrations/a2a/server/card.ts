import { AgentCard } from "@a2a-js/sdk";
import { Host, Settings, type Scope } from "tenon/plugin-api";
import { Own } from "../settings.ts";

export const LEGACY_VERSION = "0.3";

/** As JSON. `origin` is where the caller has reached the server. */
export function cardOf(scope: Scope, origin: string, version = "1.0"): object {
  const { name, description, url: base = origin } = scope.use(Settings).get(Own);
  const url = `${base.replace(/\/$/, "")}/a2a`;
  const common = {
    name,
    description,
    version: scope.use(Host).version,
    supportedInterfaces: ["1.0", LEGACY_VERSION].map((protocolVersion) => ({
      url,
      protocolBinding: "JSONRPC",
      protocolVersion,
    })),
    capabilities: { streaming: true, pushNotifications: false },
    defaultInputModes: ["text/plain", "application/json", "image/png", "image/jpeg", "image/gif", "image/webp"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "code", name: "Work on code", description, tags: ["code"] }],
  };
  if (version === LEGACY_VERSION) {
    const securitySchemes = { token: { type: "http", scheme: "bearer" } };
    return {
      ...common,
      url,
      protocolVersion: "0.3.0",
      preferredTransport: "JSONRPC",
      securitySchemes,
      security: [{ token: [] }],
    };
  }
  const securitySchemes = { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } };
  return { ...common, securitySchemes, securityRequirements: [{ schemes: { token: { list: [] } } }] };
}

export const parsedCard = (scope: Scope, origin: string): AgentCard => AgentCard.fromJSON(cardOf(scope, origin));
