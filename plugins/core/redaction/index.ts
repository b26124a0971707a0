import { definePlugin } from "tenon/plugin-api";
import { Redaction } from "tenon/plugin-api/redaction";

export default definePlugin((ctx) => {
  const secrets = new Set<string>();
  ctx.provide(Redaction, {
    add(secret) {
      if (secret.length >= 8) secrets.add(secret);
    },
    redact: (text) => [...secrets].reduce((clean, secret) => clean.replaceAll(secret, "[redacted]"), text),
  });
});
