// Leaves a code cache beside the bundle, so that a new home starts as fast as a used one on the Node that built it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "tenon/plugin-api";
import { DIST } from "./options.ts";
import { ROOT } from "./source-tree.ts";

const REPLY = { choices: [{ index: 0, delta: { content: "Done." }, finish_reason: "stop" }] };

/** Runs one prompt against a stand-in for a model. A build that cannot do so is only slower at its first start. */
export async function warmUp(): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), "tenon-build-"));
  const model = createServer((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(REPLY)}\n\ndata: [DONE]\n\n`);
  });
  try {
    await once(model.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
    // While npm prepares a package, SQLite's addon may not be built yet.
    const session = hasSqlite() ? [] : ["--no-session"];
    const args = [join(DIST, "tenon.js"), "--base-url", url, "--model", "stand-in", ...session, "-p", "Go."];
    const env = { HOME: home, TENON_HOME: join(home, ".tenon"), TENON_FIND_LOCAL_SERVERS: "0" };
    const [code] = await once(
      spawn(process.execPath, args, { cwd: home, env, stdio: "ignore", timeout: 60_000 }),
      "exit",
    );
    if (code !== 0) throw new Error(`tenon ended with ${code}.`);
    const caches = join(env.TENON_HOME, "cache");
    for (const name of readdirSync(caches).filter((file) => file.startsWith("code-")))
      writeFileSync(join(DIST, name), readFileSync(join(caches, name)));
  } catch (error) {
    process.emitWarning(`The build has no code cache: ${messageOf(error)}`);
  } finally {
    model.close();
    rmSync(home, { recursive: true, force: true });
  }
}

const hasSqlite = (): boolean =>
  existsSync(join(ROOT, "node_modules/better-sqlite3/build/Release/better_sqlite3.node"));
