// The `ctx` that handlers, tools and commands are given.
import { Host, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { Compactor } from "tenon/plugin-api/compaction";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { contextUsage, entryRecord, labelsIn, treeRecord } from "tenon/plugin-api/kit/session-records";
import type { Entry } from "tenon/plugin-api/sessions";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Extension } from "./extension.ts";
import { modelRegistry } from "./models.ts";
import { createUi } from "./ui.ts";

interface CompactOptions {
  readonly customInstructions?: string;
  readonly onComplete?: (result: unknown) => void;
  readonly onError?: (error: unknown) => void;
}

/** `scope` is a thread's where one makes a call, since it may work in another directory. */
export function createContext(extension: Extension, scope: Scope = extension.scope): object {
  const mode = scope.use(Args).string("mode");
  return {
    cwd: (scope.has(Workspace) ? scope.use(Workspace) : scope.use(Host)).cwd,
    hasUI: scope.has(Ui),
    mode: mode === "rpc" || mode === "json" ? mode : scope.has(Chat) ? "tui" : "print",
    get ui() {
      return createUi(extension, scope);
    },
    get sessionManager() {
      return sessionManager(extension.session);
    },
    get modelRegistry() {
      return modelRegistry(extension);
    },
    get model() {
      return extension.session.model;
    },
    get signal() {
      return extension.session.busy ? extension.signal : undefined;
    },
    isIdle: () => !extension.session.busy,
    isProjectTrusted: () => scope.use(Host).projectDir !== undefined,
    hasPendingMessages: () => extension.queued.size > 0,
    getContextUsage: () => contextUsage(extension.session),
    getSystemPrompt: () => extension.session.conversation.system || extension.firstPrompt,
    abort: () => void extension.session.abort(),
    /** A headless run ends by itself. */
    shutdown(): void {
      const chat = scope.has(Chat) ? scope.use(Chat) : undefined;
      idle(extension.session)
        .then(() => chat?.close())
        .catch((error: unknown) => extension.fail("shutdown", error));
    },
    compact(options: CompactOptions = {}): void {
      compact(extension.session, options).catch((error: unknown) => extension.fail("compact", error));
    },
  };
}

async function idle(session: Session): Promise<void> {
  while (session.busy) await session.settled();
}

async function compact(session: Session, { customInstructions, onComplete, onError }: CompactOptions): Promise<void> {
  const compactor = await session.scope.load(Compactor);
  await idle(session);
  await compactor.compact(session, { instructions: customInstructions }).then(onComplete, onError);
}

/** pi has no entry for the start of a call. */
const isShared = ({ type }: Entry): boolean => type !== "tool_start";

function sessionManager({ log, scope }: Session): object {
  const leaf = (): Entry | undefined => log.entries.findLast(isShared);
  const records = (entries: readonly Entry[]): object[] => entries.filter(isShared).map(entryRecord);
  return {
    getCwd: () => scope.use(Workspace).cwd,
    getSessionId: () => log.id,
    getSessionFile: () => undefined,
    getSessionName: () => log.name,
    getLeafId: () => leaf()?.id ?? null,
    getLeafEntry: () => records([leaf() ?? []].flat())[0],
    getEntry: (id: string) => records(log.tree().filter((entry) => entry.id === id))[0],
    getEntries: () => records(log.tree()),
    getBranch: (from = leaf()?.id ?? null) => records(pathTo(log.tree(), from)),
    getTree: () => treeRecord(log.tree()),
    getLabel: (id: string) => labelsIn(log.tree()).get(id),
  };
}
