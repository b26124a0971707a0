import { TenonError } from "tenon/plugin-api";
import type { Diagnosis } from "tenon/plugin-api/doctor";
import type { Store } from "../directory.ts";

export async function check({ directory, sql: { db } }: Store): Promise<Diagnosis[]> {
  const verdict = String(db.pragma("quick_check(1)", { simple: true }));
  if (verdict !== "ok") throw new TenonError(verdict, { code: "damaged_database" });
  const count = db.prepare<[], number>("SELECT count(*) FROM sessions").pluck().get();
  return [{ status: "ok", text: `${count} in ${directory}, undamaged` }];
}
