import { definePlugin, UsageError } from "tenon/plugin-api";
import { BuiltInRoles, Roles } from "tenon/plugin-api/roles";
import { apply } from "./apply.ts";

export default definePlugin((ctx) => {
  ctx.provide(Roles, {
    async get(scope, name) {
      const roles = scope.list(BuiltInRoles);
      const entry = roles.get(name);
      if (entry) return { ...entry.data, ...(await entry.load()) };
      throw new UsageError(`There is no role "${name}".`, {
        code: "unknown_role",
        remedy: `The roles are: ${[...roles.keys()].join(", ")}.`,
      });
    },
    apply,
  });
});
