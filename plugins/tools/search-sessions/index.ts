import { resolve } from "node:path";
import { codeOf, definePlugin, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { partName } from "tenon/plugin-api/kit/entry-parts";
import { isInside } from "tenon/plugin-api/kit/paths";
import { localTime } from "tenon/plugin-api/kit/time";
import { parseBound } from "tenon/plugin-api/kit/time-range";
import { PART_KINDS, SessionLibrary, type SearchHit } from "tenon/plugin-api/session-library";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { excerpt } from "./excerpt.ts";

const STRING = { type: "string" } as const;
const STRINGS = { type: "array", items: STRING } as const;
const COUNT = { type: "integer", minimum: 0 } as const;

/** A thread in a worktree belongs to its parent's project. */
async function ownProject(scope: Scope): Promise<string> {
  const library = scope.use(SessionLibrary);
  const [project, { id }] = [library.projectOf(scope.use(Workspace).root), scope.use(Session).log];
  const own = await library.find(id, project).catch((error: unknown) => {
    if (codeOf(error) === "damaged_database") throw error;
  });
  return own?.id === id && own.role !== undefined && own.parentId !== undefined ? own.project : project;
}

function hitText(hit: SearchHit): string {
  const { id, role = "session" } = hit.session;
  return `${localTime(hit.timestamp)} ${partName(hit)} role=${role} session=${id} entry=${hit.entryId}\n  ${hit.passage}`;
}

const tool = defineTool({
  description:
    'Search past sessions and threads of this project, or of those under cwd. All words must match; "quotes" make ' +
    'a phrase. since/until: a date or an age (7d). action "read" shows a hit\'s session around its entry.',
  input: {
    type: "object",
    properties: {
      action: { enum: ["search", "read"], type: "string" },
      query: STRING,
      order: { enum: ["relevance", "newest", "oldest"], type: "string" },
      limit: { type: "integer", minimum: 1, maximum: 100 },
      kinds: { type: "array", items: { enum: PART_KINDS, type: "string" } },
      tools: STRINGS,
      roles: STRINGS,
      taskIds: STRINGS,
      threadIds: STRINGS,
      rounds: STRINGS,
      cwd: STRING,
      since: STRING,
      until: STRING,
      session: STRING,
      entry: STRING,
      before: COUNT,
      after: COUNT,
      from: COUNT,
    },
  },
  // What another project's sessions hold is that project's, so reaching them counts as reading it.
  effects: ({ cwd }) => (cwd ? [{ kind: "read", path: cwd }] : []),
  async run(input, { scope, signal }) {
    const [library, project] = [scope.use(SessionLibrary), await ownProject(scope)];
    const cwd = input.cwd ? resolve(scope.use(Workspace).cwd, input.cwd) : undefined;
    if (input.action === "read") {
      if (!input.session) throw new Error("To read, give the session of a hit, and its entry.");
      const info = await library.find(input.session, project);
      if (info.project !== project && !(cwd && isInside(cwd, info.cwd)))
        throw new Error(`Session ${info.id} is another project's. Give the cwd that the search had.`);
      return { text: excerpt(await library.read(info), input) };
    }
    if (!input.query) throw new Error("To search, give a query.");
    const times = {
      since: parseBound(input.since || undefined, "since"),
      until: parseBound(input.until || undefined, "until"),
    };
    const place = cwd === undefined ? { project, cwd } : { project: undefined, cwd };
    const hits = await library.search({ ...input, query: input.query, ...times, ...place }, signal);
    return { text: hits.map(hitText).join("\n") || "No match. Try fewer words or filters." };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "search_sessions", tool);
});
