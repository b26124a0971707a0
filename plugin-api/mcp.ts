import { definePoint } from "./tokens.ts";

export type McpExposure = "direct" | "deferred" | "codemode" | "hidden";

export interface McpOAuth {
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly clientName?: string;
  readonly clientMetadataUrl?: string;
  readonly callbackPort?: number;
  readonly callbackUrl?: string;
  readonly scope?: string;
  readonly authServerMetadataUrl?: string;
  readonly grant?: "authorization_code" | "client_credentials";
  readonly privateKey?: string;
  readonly signingAlgorithm?: string;
}

/** An entry of mcp.json. docs/mcp.md describes the fields. */
export interface McpServer {
  readonly type?: "stdio" | "http" | "sse";
  readonly command?: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly oauth?: McpOAuth;
  /** In seconds. */
  readonly timeout?: number;
  readonly enabled?: boolean;
  readonly description?: string;
  readonly exposure?: McpExposure;
  readonly toolExposure?: Readonly<Record<string, McpExposure>>;
  readonly trustReadOnly?: boolean;
  /** Values are used as they are, with no `${VAR}` or `!command`. For those that an editor has filled in. */
  readonly literal?: boolean;
}

/**
 * Servers besides those of mcp.json, which wins a clash of names. Contribute to a session's scope for that session and
 * its threads alone. A change counts from the session's next run.
 */
export const McpServers = definePoint<McpServer, McpServer>("mcpServers");
