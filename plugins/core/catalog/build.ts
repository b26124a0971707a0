// Run by the build: writes table.generated.ts from the installed release of the price data.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { REMOTE_DATA_JSON_URL, waitForUpdate } from "@pydantic/genai-prices";
import { convert } from "./convert.ts";

const PROVIDERS = [
  "anthropic",
  "aws",
  "deepseek",
  "google",
  "groq",
  "minimax",
  "mistral",
  "openai",
  "openrouter",
  "x-ai",
];

// With no updater set, this is the data in the package, and nothing is downloaded.
const source = (await waitForUpdate()) ?? [];
const basis = createHash("sha256").update(JSON.stringify(source)).digest("hex").slice(0, 12);

writeFileSync(
  join(import.meta.dirname, "table.generated.ts"),
  `// Made by build.ts from genai-prices (Pydantic, MIT licence).
import type { Table } from "./table.ts";
export const SOURCE_URL = ${JSON.stringify(REMOTE_DATA_JSON_URL)};
export const BUILT_IN: Table = ${JSON.stringify(convert(source, PROVIDERS, basis))};
`,
);
