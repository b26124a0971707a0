import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { TenonError, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { offerBrowser } from "tenon/plugin-api/kit/browser-sign-in";
import { printReport } from "tenon/plugin-api/kit/report";
import { Routes, Server, TokenIssuers } from "tenon/plugin-api/serve";

export const USAGE_ROUTE = "GET /api/usage";
const OFFERED = ["GET /", "GET /*", USAGE_ROUTE];

/** Serves the web UI's charts and nothing else, to a token that ends with the command. */
export async function serveCharts(scope: Scope): Promise<void> {
  if (!scope.list(Routes).has("GET /"))
    throw new TenonError("The web plugin is off.", { code: "plugin_off", remedy: "Add -e builtin:web." });
  const [token, { signal }] = [randomBytes(16).toString("hex"), scope.use(Terminal)];
  scope.contribute(TokenIssuers, "stats", (given) =>
    given === token ? { name: "stats", routes: OFFERED } : undefined,
  );
  const server = await scope.load(Server);
  const listening = await server.listen(scope, {
    host: "127.0.0.1",
    port: 0,
    offers: (route) => OFFERED.includes(route),
  });
  const url = `${listening.url}/?token=${token}#/stats`;
  printReport(scope, { url }, `Usage charts: ${url}\nPress Ctrl+C to stop.\n`);
  offerBrowser(url, scope);
  if (!signal.aborted) await once(signal, "abort");
  await listening.close();
}
