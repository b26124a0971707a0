import { ALLOW_ONCE } from "tenon/plugin-api/permissions";

export const [ONCE, SESSION, ALWAYS, REFUSE] = [ALLOW_ONCE, "Allow for this session", "Always allow", "Refuse"];
