import { defineSetting, explain, Host, Settings, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { send } from "tenon/plugin-api/kit/provider-http";
import { printReport } from "tenon/plugin-api/kit/report";
import { convert } from "./convert.ts";
import { downloadedTableFile } from "./rows.ts";
import { BUILT_IN, SOURCE_URL } from "./table.generated.ts";
import type { Table } from "./table.ts";

const CatalogUrl = defineSetting<string | undefined>("catalogUrl");
const Offline = defineSetting<boolean | undefined>("offline");

const TIMEOUT_MS = 60_000;

export async function updateCatalog(scope: Scope): Promise<void> {
  const settings = scope.use(Settings);
  if (settings.get(Offline))
    throw new UsageError("The catalog cannot be refreshed offline.", {
      code: "offline",
      remedy: "Leave out --offline and TENON_OFFLINE.",
    });

  const table = await download(settings.get(CatalogUrl) ?? SOURCE_URL, scope);
  const file = downloadedTableFile(scope.use(Host).home);
  await updateLockedFile(file, () => JSON.stringify(table));
  const counts = Object.values(table.rows).map((rows): number => JSON.parse(rows).length);
  const report = { file, providers: counts.length, models: counts.reduce((sum, count) => sum + count, 0) };
  printReport(scope, report, `The catalog now has ${report.models} models from ${report.providers} providers.\n`);
}

async function download(baseUrl: string, scope: Scope): Promise<Table> {
  try {
    const signal = AbortSignal.any([scope.use(Terminal).signal, AbortSignal.timeout(TIMEOUT_MS)]);
    const response = await send({ baseUrl, scope, signal }, new URL(baseUrl), {});
    return convert(JSON.parse(await response.text()), Object.keys(BUILT_IN.rows), BUILT_IN.basis);
  } catch (cause) {
    throw new TenonError(`Cannot refresh the catalog from ${baseUrl}: ${explain(cause).split("\n")[0]}`, {
      code: "catalog_update_failed",
      remedy: "The catalog that you had is still in use. Check the network and the catalogUrl setting.",
      cause,
    });
  }
}
