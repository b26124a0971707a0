// Plays a user of the built program for one scenario: adds the server, signs in when told to, and calls each tool.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";

const [program, url] = process.argv.slice(2);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientId: given.client_id,
  clientSecret: given.client_secret,
  privateKey: given.private_key_pem,
  signingAlgorithm: given.signing_algorithm,
  grant: scenario.includes("client-credentials") ? "client_credentials" : undefined,
  clientMetadataUrl: scenario.includes("cimd") ? "https://conformance-test.local/client-metadata.json" : undefined,
};

/** An address to sign in at is visited, as a browser would. */
async function tenon(...args) {
  const child = spawn(process.execPath, [program, ...args], { stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
      const address = /open:\n(\S+)/.exec(text)?.[1];
      if (address) void fetch(address);
    });
  }
  const [code] = await once(child, "close");
  process.stderr.write(output);
  return { code, output };
}

// No request is made, but a session wants a model.
const model = createServer((_, response) => response.writeHead(400).end())
  .listen(0, "127.0.0.1")
  .unref();
await once(model, "listening");
const session = ["--base-url", `http://127.0.0.1:${model.address().port}/v1`, "--model", "unused", "--allow", "mcp__*"];

await tenon("mcp", "add-json", "suite", JSON.stringify({ url, oauth }));
for (let signIns = 0; signIns < 3; signIns++) {
  const { output } = await tenon(...session, "-e", join(import.meta.dirname, "caller.mjs"), "--frontend", "caller");
  if (!output.includes("tenon mcp login") || (await tenon("mcp", "login", "suite")).code !== 0) break;
}
