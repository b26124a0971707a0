import { UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { readResources, type Found, type Resources } from "tenon/plugin-api/kit/resource-files";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { BuiltInRoles, type Role, type RoleInfo } from "tenon/plugin-api/roles";
import { BUILT_IN } from "./built-in.ts";
import { readRole, type NamedRole } from "./role-file.ts";

/** Files that were written for Claude Code name these, whatever provider their user has. */
const CLAUDE_ALIAS = /^(haiku|sonnet|opus)$/;

/** The roles on disk, as they were when first needed, and those of plugins. */
export class Library {
  readonly #files: Resources<NamedRole>;

  static async open(root: Scope): Promise<Library> {
    return new Library(readResources(root, await resourcePlaces(root, "roles"), { noun: "role", read: readRole }));
  }

  private constructor(files: Resources<NamedRole>) {
    this.#files = files;
  }

  /** Runs no plugin. */
  all(scope: Scope): Resources<RoleInfo> {
    const byName = new Map<string, RoleInfo & Found>(this.#files.byName);
    const shadowed: (RoleInfo & Found)[] = [...this.#files.shadowed];
    const contributed = [...scope.list(BuiltInRoles).values()].map(({ name, data, plugin }) => ({
      description: "",
      ...data,
      name,
      source: plugin.startsWith("builtin:") ? "built-in" : plugin,
    }));
    const own = Object.entries(BUILT_IN).map(([name, role]) => ({ ...role, name, source: "built-in" }));
    for (const role of [...contributed, ...own]) {
      const winner = byName.get(role.name);
      if (winner) shadowed.push(role);
      byName.set(role.name, { ...(winner ?? role), internal: role.internal });
    }
    return { byName, shadowed };
  }

  async get(scope: Scope, typed: string): Promise<Role> {
    const { byName } = this.all(scope);
    const name = byName.has(typed) ? typed : typed.toLowerCase();
    const role = await this.#find(scope, name);
    if (!role) throw unknown(`There is no role "${typed}".`, name, byName);
    const absent = role.members?.find((member) => !byName.has(member));
    if (absent) throw unknown(`The team "${name}" has a member "${absent}", which is no role.`, absent, byName);
    const members = role.members?.map((member) => `- ${member}: ${byName.get(member)?.description}`) ?? [];
    const team = [
      "You lead a team. Give its members their tasks with the subagent tool, and check what they return.",
      ...members,
    ];
    const isForeign =
      CLAUDE_ALIAS.test(role.model ?? "") && !(scope.has(Session) && /claude/i.test(scope.use(Session).model.id));
    return {
      ...role,
      ...(members.length > 0 && {
        prompt: `${role.prompt}\n\n${team.join("\n")}`,
        tools: [...(role.tools ?? ["*"]), "subagent"],
      }),
      ...(isForeign && { model: undefined }),
    };
  }

  async #find(scope: Scope, name: string): Promise<Role | undefined> {
    const [file, entry] = [this.#files.byName.get(name), scope.list(BuiltInRoles).get(name)];
    const fallback = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined;
    const given = entry ? { ...entry.data, ...(await entry.load()) } : fallback;
    // The plugin that starts an internal role relies on its tools and limits.
    if (file && given?.internal)
      return { ...given, prompt: file.prompt || given.prompt, model: file.model ?? given.model };
    return file ?? given;
  }
}

function unknown(message: string, name: string, roles: ReadonlyMap<string, RoleInfo>): UsageError {
  const names = [...roles.values()].filter(({ internal }) => !internal).map((role) => role.name);
  return new UsageError(message, {
    code: "unknown_role",
    remedy: suggest(name, names, `The roles are: ${names.join(", ")}.`),
  });
}
