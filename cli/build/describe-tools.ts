import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Tools, type ToolData } from "tenon/plugin-api/tools";
import { boot } from "../../kernel/boot.ts";
import { sourceInstallation } from "./source-tree.ts";

/** Runs each built-in tool's plugin to learn its description and schema, by plugin and then by tool. */
export async function describeTools(): Promise<Map<string, Record<string, ToolData>>> {
  const scratch = mkdtempSync(join(tmpdir(), "tenon-build-"));
  const kernel = await boot({
    installation: await sourceInstallation(),
    cwd: scratch,
    env: { TENON_HOME: join(scratch, "home") },
    warn(message) {
      throw new Error(message);
    },
  });
  try {
    await kernel.configure();
    await kernel.start();
    const described = new Map<string, Record<string, ToolData>>();
    for (const entry of kernel.scope.list(Tools).values()) {
      const { description, input, defaultActive, interactive, needsSetting, exposure, family, output, namespace } =
        await entry.load();
      described.set(entry.plugin, {
        ...described.get(entry.plugin),
        [entry.name]: {
          description,
          input,
          defaultActive,
          interactive,
          needsSetting,
          exposure,
          family,
          output,
          namespace,
        },
      });
    }
    return described;
  } finally {
    await kernel.dispose();
    rmSync(scratch, { recursive: true });
  }
}
