import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { DaemonJobs } from "tenon/plugin-api/serve";
import { setUpAutonomy } from "./onboard/autonomy.ts";
import { setUpChannel } from "./onboard/channel.ts";
import { recap } from "./onboard/recap.ts";
import { approve, listPaired, listPending, revoke } from "./pairing-commands.ts";
import { runInDaemon, runInForeground } from "./run.ts";
import { showStatus } from "./status.ts";

const COMMANDS = {
  "gateway run": runInForeground,
  "gateway status": showStatus,
  "gateway pairing list": listPaired,
  "gateway pairing pending": listPending,
  "gateway pairing approve": approve,
  "gateway pairing revoke": revoke,
  "onboard channel": setUpChannel,
  "onboard autonomy": setUpAutonomy,
  "onboard recap": recap,
};

export default definePlugin((ctx) => {
  for (const [name, run] of Object.entries(COMMANDS)) ctx.contribute(Commands, name, { run });
  ctx.contribute(DaemonJobs, "gateway", runInDaemon);
});
