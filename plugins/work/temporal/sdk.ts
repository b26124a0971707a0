// Installs and loads Temporal's libraries, and connects. Only the client's types are installed with tenon's source.
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Client, ConnectionLike } from "@temporalio/client";
import { Host, messageOf, Settings, TenonError, UsageError, type Environment, type Scope } from "tenon/plugin-api";
import { installOnce } from "tenon/plugin-api/kit/install-once";
import { Redaction, SECRET_NAME } from "tenon/plugin-api/redaction";
import { TemporalSettings } from "./settings.ts";

export const SDK_VERSION = "1.28.0";

const SPECS = [
  ...["activity", "client", "worker", "workflow"].map((name) => `@temporalio/${name}@${SDK_VERSION}`),
  "@temporalio/envconfig@1.24.0",
];

export interface Poller {
  run(): Promise<void>;
  shutdown(): void;
}

export interface ActivityContext {
  readonly info: { readonly attempt: number };
  readonly cancellationSignal: AbortSignal;
  readonly cancellationDetails?: { readonly cancelRequested: boolean; readonly workerShutdown: boolean };
  heartbeat(): void;
}

interface ConnectionOptions {
  readonly address?: string;
  readonly apiKey?: string;
  readonly tls?: boolean | { readonly clientCertPair?: { readonly key: Uint8Array } };
  readonly metadata?: Readonly<Record<string, string>>;
}

/** As much of each library as is used. */
interface Libraries {
  client: typeof import("@temporalio/client");
  activity: {
    Context: { current(): ActivityContext };
    CancelledFailure: new (message: string) => Error;
  };
  envconfig: {
    loadClientConnectConfig(options: { overrideEnvVars: Environment }): {
      readonly namespace?: string;
      readonly connectionOptions: ConnectionOptions;
    };
  };
  worker: {
    DefaultLogger: new (level: string, write: (entry: { message: string; meta?: object }) => void) => object;
    Runtime: { install(options: object): void };
    NativeConnection: { connect(options: ConnectionOptions): Promise<ConnectionLike> };
    Worker: { create(options: object): Promise<Poller> };
    bundleWorkflowCode(options: { workflowsPath: string; logger: object }): Promise<{ readonly code: string }>;
  };
}

export interface Temporal {
  readonly address: string;
  readonly client: Client;
  /** Where the libraries are installed. */
  readonly directory: string;
  readonly logger: object;
  library<Name extends keyof Libraries>(name: Name): Libraries[Name];
  createPoller(options: object): Promise<Poller>;
}

/** Temporal allows a process one runtime. */
let hasRuntime = false;

async function configOf(
  scope: Scope,
  library: Temporal["library"],
  given: string | undefined,
): Promise<{ readonly namespace: string; readonly options: ConnectionOptions & { readonly address: string } }> {
  const config = library("envconfig").loadClientConnectConfig({ overrideEnvVars: scope.use(Host).env });
  const { namespace = "default", connectionOptions: options } = config;
  const headers = Object.entries(options.metadata ?? {}).filter(([name]) => SECRET_NAME.test(name));
  const redaction = scope.has(Redaction) ? await scope.load(Redaction) : undefined;
  const clientKey = typeof options.tls === "object" && new TextDecoder().decode(options.tls?.clientCertPair?.key);
  for (const secret of [options.apiKey, clientKey, ...headers.map(([, value]) => value)])
    if (secret) redaction?.add(secret);
  const address = given ?? scope.use(Settings).get(TemporalSettings).address ?? options.address;
  if (address) return { namespace, options: { ...options, address } };
  throw new UsageError("No Temporal server is named.", {
    code: "no_temporal_address",
    remedy: "Set TEMPORAL_ADDRESS or temporal.address to its host:port. A worker also takes --temporal.",
  });
}

/** The caller closes `client.connection`. */
export async function connect(scope: Scope, signal: AbortSignal, givenAddress?: string): Promise<Temporal> {
  const host = scope.use(Host);
  const beforeInstall = (): void => host.warn("Installing Temporal's libraries, about 290 MB. This is done once.");
  const wanted = { plugin: "temporal", version: SDK_VERSION, specs: SPECS, beforeInstall, signal };
  const directory = await installOnce(scope, wanted);
  const library: Temporal["library"] = (name) => createRequire(join(directory, "package.json"))(`@temporalio/${name}`);
  const { namespace, options } = await configOf(scope, library, givenAddress);
  const { DefaultLogger, Runtime, NativeConnection, Worker } = library("worker");
  const logger = new DefaultLogger("WARN", ({ message }) => host.debug(`temporal: ${message}`));
  if (!hasRuntime) Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { forward: {} } } });
  hasRuntime = true;
  let connection: ConnectionLike | undefined;
  try {
    connection = await NativeConnection.connect(options);
    await connection.workflowService.describeNamespace({ namespace });
  } catch (cause) {
    await connection?.close();
    // The native library describes a failure with a dump of its Rust value.
    const reason = /message: "([^"]+)"/.exec(messageOf(cause))?.[1] ?? messageOf(cause);
    throw new TenonError(`Cannot use the namespace "${namespace}" of Temporal at ${options.address}: ${reason}`, {
      code: "temporal_unreachable",
      remedy:
        "Check that Temporal runs there, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and the TEMPORAL_TLS variables.",
      cause,
    });
  }
  return {
    address: options.address,
    client: new (library("client").Client)({ connection, namespace }),
    directory,
    logger,
    library,
    createPoller: (more) => Worker.create({ connection, namespace, ...more }),
  };
}
