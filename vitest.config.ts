import { defineConfig } from "vitest/config";

const optIn = (name: string, more = {}) => ({
  extends: true,
  test: { name, include: [`test/${name}/*.test.ts`], testTimeout: 900_000, ...more },
});

export default defineConfig({
  test: {
    globalSetup: "fixtures/build-once.ts",
    // The AWS libraries read the real environment, and would ask the instance for credentials.
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 25 } },
    projects: [
      {
        extends: true,
        test: { name: "main", include: ["{cli,kernel,plugin-api,plugins,fixtures}/**/*.test.ts", "test/*.test.ts"] },
      },
      optIn("llama"),
      optIn("pi"),
      optIn("mcp"),
      optIn("install"),
      optIn("screenshots"),
      optIn("kills"),
      optIn("bench"),
      optIn("temporal", { fileParallelism: false }),
    ],
  },
});
