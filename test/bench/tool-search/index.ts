// How often the ranking puts the right tool of ten real MCP servers in its top 3. The queries are model-labelled.
// The servers are installed from npm once, and asked only for their lists, without a network. Needs Linux's unshare.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { rankTools } from "../../../plugin-api/kit/tool-ranking.ts";

const json = (name) => JSON.parse(readFileSync(join(import.meta.dirname, name), "utf8"));
const servers = json("servers.json");
const root = join(tmpdir(), "tenon-bench-mcp-servers");
const programOf = ({ bin }) => join(root, "node_modules/.bin", bin);
const nameOf = (label) => `mcp__${label.replace("/", "__")}`.replace(/\W/g, "_");

mkdirSync(join(root, "home"), { recursive: true });
if (!Object.values(servers).map(programOf).every(existsSync)) {
  const packages = Object.values(servers).map((server) => server.package);
  execFileSync("npm", ["install", "--prefix", root, "--ignore-scripts", "--no-audit", ...packages], {
    stdio: "inherit",
  });
}

const [tools, namespaces] = [[], new Map()];
for (const [id, server] of Object.entries(servers)) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: "unshare",
      args: ["--map-root-user", "--net", process.execPath, programOf(server), ...(server.args ?? [])],
      env: { HOME: join(root, "home"), ...server.env },
      cwd: join(root, "home"),
      stderr: "ignore",
    }),
  );
  const namespace = `mcp__${id}`;
  namespaces.set(namespace, { description: client.getInstructions()?.split("\n", 1)[0] });
  for (const { name, description = "", inputSchema: input } of (await client.listTools()).tools)
    tools.push({ name: nameOf(`${id}/${name}`), description, input, namespace });
  await client.close();
}

for (const file of ["queries.json", "held-out.json"]) {
  const queries = Object.entries(json(file));
  const start = performance.now();
  const places = queries.map(([query, labels]) => {
    const right = labels.map(nameOf);
    const unknown = right.find((name) => !tools.some((tool) => tool.name === name));
    if (unknown) throw new Error(`No server has ${unknown}.`);
    const ranked = rankTools(query, tools, namespaces).map(({ name }) => name);
    const place = ranked.findIndex((name) => right.includes(name)) + 1 || Infinity;
    if (place > 3) console.log(`  missed (${place}): ${query} -> ${ranked.slice(0, 3).join(", ")}`);
    return place;
  });
  const each = ((performance.now() - start) / queries.length).toFixed(2);
  const shares = [1, 3, 8].map((top) => {
    const count = places.filter((place) => place <= top).length;
    return `top ${top}: ${count} (${((100 * count) / places.length).toFixed(1)}%)`;
  });
  console.log(`${file}: ${queries.length} queries over ${tools.length} tools, ${each} ms each; ${shares.join(", ")}`);
}
