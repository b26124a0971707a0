import { basename } from "node:path";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { messageOf, type Scope } from "tenon/plugin-api";
import { valueAt } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Processes } from "tenon/plugin-api/processes";
import { Workspace } from "tenon/plugin-api/workspace";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node.js";
import type { ServerSpec } from "./table.ts";

const ANSWER_SECONDS = 60;

const CAPABILITIES = {
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    diagnostic: {},
    definition: {},
    references: {},
    rename: {},
  },
  workspace: { configuration: true, workspaceFolders: true, didChangeWatchedFiles: { dynamicRegistration: true } },
};

export const uriOf = (path: string): string => pathToFileURL(path).href;

/** One running server, past its handshake. */
export interface Connection {
  /** What the server says that it can do. */
  readonly capabilities: unknown;
  /** Aborts, with an error that says why, once the server is gone. */
  readonly ended: AbortSignal;
  request<Result>(method: string, params: object): Promise<Result>;
  notify(method: string, params: object): void;
  on<Params>(method: string, listener: (params: Params) => void): void;
}

/** The server runs in the session's sandbox, if there is one, and ends with the session. */
export async function connect(spec: ServerSpec, owner: Scope): Promise<Connection> {
  const { root } = owner.use(Workspace);
  const life = new AbortController();
  const child = await (
    await owner.load(Processes)
  ).spawn({ argv: spec.argv, cwd: root, owner, confine: {}, signal: life.signal });
  // The library leaves a rejection unhandled when a write fails, so a dead pipe is left for the exit to report.
  const input = new Writable({ write: (chunk, _encoding, done) => void child.stdin.write(chunk, () => done()) });
  const rpc = createMessageConnection(new StreamMessageReader(child.stdout), new StreamMessageWriter(input));
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => (log = (log + chunk).slice(-300)));
  const end = (why: string): void => {
    life.abort(new Error(`The language server ${spec.name} ${why}. ${oneLine(log, 300)}`.trim()));
    rpc.dispose();
  };
  void child.exit.then(
    ({ code, signal }) => end(`exited with ${signal ?? code}`),
    (error: unknown) => end(`failed: ${messageOf(error)}`),
  );

  const folders = [{ uri: uriOf(root), name: basename(root) }];
  rpc.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
    items.map(({ section }) => valueAt(spec.settings, section ? section.split(".") : []) ?? null),
  );
  rpc.onRequest("workspace/workspaceFolders", () => folders);
  // A server changes files only through the rename that a model asked for.
  rpc.onRequest((method) => (method === "workspace/applyEdit" ? { applied: false } : null));
  rpc.listen();

  async function request<Result>(method: string, params: object): Promise<Result> {
    const timer = setTimeout(() => end(`gave no answer in ${ANSWER_SECONDS} s`), ANSWER_SECONDS * 1000).unref();
    try {
      return await rpc.sendRequest<Result>(method, params);
    } catch (error) {
      throw life.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
    }
  }
  function notify(method: string, params: object): void {
    life.signal.throwIfAborted();
    void rpc.sendNotification(method, params).catch(() => {});
  }

  const { capabilities } = await request<{ capabilities: unknown }>("initialize", {
    // The sandbox has process ids of its own.
    processId: null,
    clientInfo: { name: "tenon" },
    rootUri: uriOf(root),
    workspaceFolders: folders,
    initializationOptions: spec.initializationOptions,
    capabilities: CAPABILITIES,
  }).catch((error: unknown) => {
    end(`did not start: ${messageOf(error)}`);
    throw life.signal.reason;
  });
  notify("initialized", {});
  return {
    capabilities,
    ended: life.signal,
    request,
    notify,
    on: (method, listener) => void rpc.onNotification(method, listener),
  };
}
