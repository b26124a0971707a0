import { explain, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { localTime } from "tenon/plugin-api/kit/time";
import { SessionLibrary, type SessionInfo } from "tenon/plugin-api/session-library";
import { Ui, type Choice, type Picker } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";

interface Showing {
  readonly all: boolean;
  readonly named: boolean;
  readonly sort: boolean;
}

const titleOf = ({ name, preview, id }: SessionInfo): string => name ?? (preview || id);
const valueOf = ({ id, project }: SessionInfo): string => `${id} ${project}`;

const actionsOf = ({ all, named, sort }: Showing): NonNullable<Picker["actions"]> => [
  { id: "all", key: "tab", label: all ? "this project" : "all projects" },
  { id: "sort", key: "ctrl+s", label: sort ? "sort by time" : "sort by name" },
  { id: "named", key: "ctrl+n", label: named ? "unnamed too" : "named only" },
  { id: "rename", key: "ctrl+r", label: "rename" },
  { id: "delete", key: "ctrl+d", label: "delete" },
];

function choiceOf(info: SessionInfo, { all }: Showing): Choice {
  const detail = [localTime(info.updatedAt), info.id, ...(all ? [info.project] : [])].join("  ");
  return { value: valueOf(info), label: titleOf(info), detail };
}

/** Drops a filter that would leave nothing, since an empty list has no choice to press a key on. */
async function sessionsFor(
  library: SessionLibrary,
  project: string,
  wanted: Showing,
): Promise<{ sessions: SessionInfo[]; showing: Showing }> {
  const here = wanted.all ? [] : await library.list({ project });
  const found = here.length > 0 ? here : await library.list();
  const named = wanted.named ? found.filter(({ name }) => name !== undefined) : [];
  const sessions = named.length > 0 ? named : found;
  if (wanted.sort) sessions.sort((a, b) => titleOf(a).localeCompare(titleOf(b)));
  return { sessions, showing: { ...wanted, all: here.length === 0, named: named.length > 0 } };
}

async function change(scope: Scope, info: SessionInfo, action: string, project: string): Promise<void> {
  const [ui, library] = [scope.use(Ui), scope.use(SessionLibrary)];
  const log = scope.has(Session) ? scope.use(Session).log : undefined;
  const isOpen = log?.id === info.id && info.project === project;
  if (action === "rename") {
    const name = await ui.input({ title: "Name of the session:", initial: info.name });
    if (name === undefined) return;
    if (!isOpen) return library.rename(info, name);
    log.name = name;
    return scope.use(Session).emit({ type: "session_info_changed", name: log.name });
  }
  if (isOpen) return ui.show({ type: "text", tone: "warning", text: "The open session cannot be deleted." });
  const question = { title: `Delete "${titleOf(info)}" for good?`, options: ["Keep it", "Delete it"] };
  if ((await ui.select(question)) === "Delete it") await library.delete(info);
}

export async function choose(scope: Scope): Promise<SessionInfo | undefined> {
  const [ui, library] = [scope.use(Ui), scope.use(SessionLibrary)];
  const project = library.projectOf(scope.use(Workspace).root);
  let wanted: Showing = { all: false, named: false, sort: false };
  let current: string | undefined;
  for (;;) {
    const { sessions, showing } = await sessionsFor(library, project, wanted);
    if (sessions.length === 0) {
      ui.show("No session is stored yet.");
      return undefined;
    }
    const picked = await ui.pick({
      title: `Sessions of ${showing.all ? "all projects" : "this project"}`,
      choices: sessions.map((info) => choiceOf(info, showing)),
      actions: actionsOf(showing),
      current,
    });
    const info = sessions.find((session) => valueOf(session) === picked?.value);
    const action = picked?.action;
    if (!info || action === undefined) return info;
    current = valueOf(info);
    if (action === "all" || action === "named" || action === "sort")
      wanted = { ...showing, [action]: !showing[action] };
    else {
      await change(scope, info, action, project).catch((error: unknown) =>
        ui.show({ type: "text", tone: "error", text: explain(error) }),
      );
    }
  }
}
