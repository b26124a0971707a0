import type { Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import type { Database } from "tenon/plugin-api/storage";
import type { TaskGraph, TaskRecords } from "tenon/plugin-api/tasks";
import { Workspace } from "tenon/plugin-api/workspace";
import { Driver } from "./driver.ts";
import { Store } from "./store.ts";

export const readGraph = (db: Database, root: string, name: string, scope: Scope): TaskRecords =>
  new Store(db, root, name, scope);

export async function openGraph(db: Database, session: Session, name: string): Promise<TaskGraph> {
  const driver = new Driver(db, session.scope.use(Workspace).root, name, session);
  await driver.open();
  return driver;
}
