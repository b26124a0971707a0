import { UsageError } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import type { Kernel } from "../kernel/boot.ts";

export async function changeTrust({ scope, trust }: Kernel): Promise<void> {
  const { directory } = trust;
  if (scope.use(Args).has("revoke")) {
    await trust.revoke();
    return printReport(scope, { directory, trusted: false }, columns([[`${directory} is no longer trusted.`]]));
  }
  if ((await trust.state()) === "empty") {
    throw new UsageError("This project has no settings or plugins of its own to trust.", {
      code: "nothing_to_trust",
      remedy: "They go in a .tenon directory at the project's root.",
    });
  }
  await trust.grant();
  const files = await trust.files();
  const listing = columns(
    files.map((file) => [file]),
    "  ",
  );
  printReport(scope, { directory, trusted: true, files }, `Trusted, until one of these files changes:\n${listing}`);
}
