export const [ONCE, SESSION, ALWAYS, REFUSE] = ["Allow once", "Allow for this session", "Always allow", "Refuse"];
