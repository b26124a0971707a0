import type { Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { Storage } from "tenon/plugin-api/storage";
import { DATABASE } from "../directory.ts";
import { sessionDirectory } from "../stores.ts";
import { requireNoLease, setAside } from "./aside.ts";

/** It never opens the database, so it also works on one that is damaged or from a newer tenon. */
export function archiveCommand(scope: Scope): void {
  const directory = sessionDirectory(scope);
  const remedy = "Close them or add --force, with which they go on writing to the archive.";
  if (!scope.use(Args).has("force")) requireNoLease(scope.use(Storage), directory, remedy);
  const archive = setAside(directory, "archived");
  const text = archive
    ? `The sessions are now in ${archive}\nTo have them back, rename it and any -wal file beside it to ${DATABASE}.\n`
    : `There is nothing to archive in ${directory}.\n`;
  printReport(scope, { archive: archive ?? null }, text);
}
