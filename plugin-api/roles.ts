import type { Scope, Undo } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export interface RoleData {
  readonly description: string;
  /** Only plugins start it. It is listed, and a file of its name replaces its prompt and model. */
  readonly internal?: boolean;
}

/** A way of working: a mode, an expert, a team, or the job of a thread. */
export interface Role extends RoleData {
  /** Added to the system prompt. */
  readonly prompt: string;
  /** The only tools that it can reach; `*` matches any text. Those named in full are declared, even if off by default. */
  readonly tools?: readonly string[];
  readonly excludeTools?: readonly string[];
  /** It runs in the permission mode `plan`. */
  readonly readOnly?: boolean;
  /** As `--model` takes it. */
  readonly model?: string;
  /** The roles that it leads, as a team. */
  readonly members?: readonly string[];
}

/** The roles that come with plugins. Files win a clash of names. */
export const BuiltInRoles = definePoint<Role, RoleData>("roles");

export interface RoleInfo extends RoleData {
  readonly name: string;
}

/** Provided in the scope of a session that has a role. */
export const CurrentRole = defineService<Role>("currentRole");

export interface Roles {
  list(scope: Scope): Promise<readonly RoleInfo[]>;
  /** Rejects, naming the roles that there are, if there is none of that name. */
  get(scope: Scope, name: string): Promise<Role>;
  /** Gives a session's scope the role's prompt, tools and limits, on top of any that it inherits. The model stays. */
  apply(scope: Scope, role: Role): Promise<Undo>;
}

export const Roles = defineService<Roles>("roles");
