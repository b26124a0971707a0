import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { PROTOCOL } from "../protocol.ts";
import type { Temporal } from "../sdk.ts";

/**
 * Each runs one activity: a job on the pool, or a piece of a worker's call here. A call is a workflow of its own, so no
 * history grows with the length of a thread. A change here needs a new `PROTOCOL`.
 */
const SOURCE = `const { proxyActivities, proxyLocalActivities } = require("@temporalio/workflow");
exports.tenonJob = (ticket, options) => proxyActivities(options).run(ticket);
exports.tenonCall = (envelope) => proxyLocalActivities({ startToCloseTimeout: "1m" }).answer(envelope);
`;

/** Temporal runs workflows from a bundle, which takes seconds to make. So it is kept beside the libraries. */
export async function workflowBundle(temporal: Temporal): Promise<{ readonly code: string }> {
  // The bundler fails on a path with a link in it.
  const [directory, logger] = [realpathSync(temporal.directory), temporal.logger];
  const [workflowsPath, bundle] = [join(directory, "workflows.js"), join(directory, `workflows-${PROTOCOL}.js`)];
  if (!existsSync(bundle)) {
    replaceFile(workflowsPath, SOURCE);
    replaceFile(bundle, (await temporal.library("worker").bundleWorkflowCode({ workflowsPath, logger })).code);
  }
  return { code: readFileSync(bundle, "utf8") };
}
