#!/usr/bin/env node
import { homeOf } from "../kernel/home.ts";
import { loadProgram, saveCaches } from "./bundles.ts";

void loadProgram(homeOf(process.env))
  .main(process.argv.slice(2))
  .then(({ exitCode, warm }) => {
    // A server's usual end is a signal.
    if (exitCode === 0 || exitCode > 128) saveCaches((name) => name !== "main" || warm);
    process.exit(exitCode);
  });
