import { partName, partsOf } from "tenon/plugin-api/kit/entry-parts";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { columns } from "tenon/plugin-api/kit/report";
import { oneLine } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import type { SearchHit, SessionInfo, StoredSession } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";

const titleOf = ({ role, name, preview }: SessionInfo): string =>
  (role ? `[${role}] ` : "") + oneLine(name ?? preview, 60);

export function listText(sessions: readonly SessionInfo[], all: boolean): string {
  if (sessions.length === 0)
    return all ? "No sessions.\n" : "No sessions in this project. --all shows every project's.\n";
  return columns(
    sessions.map((info) => [info.id, localTime(info.updatedAt), ...(all ? [info.project] : []), titleOf(info)]),
  );
}

export function hitsText(hits: readonly SearchHit[], all: boolean): string {
  if (hits.length === 0) return all ? "No match.\n" : "No match in this project. --all searches every project.\n";
  const lines = hits.map((hit) => {
    const head = [hit.session.id, localTime(hit.timestamp), partName(hit), ...(all ? [hit.session.project] : [])];
    return `${head.join("  ")}\n  ${hit.passage}\n`;
  });
  return lines.join("");
}

function entryText(entry: Entry, full: boolean): string[] {
  if (entry.type === "compaction" || entry.type === "branch_summary") return [`\n[${entry.type}]\n${entry.summary}`];
  return partsOf(entry).map((part) =>
    part.tool && !full
      ? `  [${partName(part)}] ${oneLine(part.text, 100)}`
      : `\n[${partName(part)}] ${localTime(entry.timestamp)}\n${part.text}`,
  );
}

export function sessionText({ info, entries, headId }: StoredSession, full: boolean): string {
  const path = pathTo(entries, headId);
  const elsewhere = entries.length - path.length;
  const facts = [
    ["Session", info.id],
    ["Name", info.name ?? ""],
    ["Directory", info.cwd],
    [info.role ? `Thread (${info.role}) of` : "Forked from", info.parentId ?? ""],
    ["Started", localTime(info.createdAt)],
    ["Entries", `${path.length}${elsewhere > 0 ? `, and ${elsewhere} on other branches` : ""}`],
  ];
  const lines = path.flatMap((entry) => entryText(entry, full));
  return `${columns(facts.filter(([, value]) => value))}${lines.join("\n")}\n`;
}
