import { definePlugin } from "tenon/plugin-api";
import { RequestFailed, Session } from "tenon/plugin-api/agent";
import { Outage } from "./outage.ts";

export default definePlugin((ctx) => {
  const outages = new WeakMap<Session, Outage>();
  ctx.on(RequestFailed, async (failure, scope) => {
    if (failure.retry || failure.error.kind !== "account") return undefined;
    const session = scope.use(Session);
    const outage = outages.get(session) ?? new Outage(session, () => outages.delete(session));
    outages.set(session, outage);
    return { ...failure, retry: await outage.handle(failure) };
  });
});
