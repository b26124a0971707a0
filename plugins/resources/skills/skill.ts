import { defineService } from "tenon/plugin-api";
import type { Found, Resources } from "tenon/plugin-api/kit/resource-files";

export interface Skill extends Omit<Found, "source"> {
  readonly body: string;
  readonly hint?: string | undefined;
  readonly byModel: boolean;
  readonly byUser: boolean;
  /** For a forked skill, the role of the thread that carries it out. */
  readonly role?: string | undefined;
}

/** Provided in the scope of a session that has skills on disk. */
export const SessionSkills = defineService<Resources<Skill>>("sessionSkills");
