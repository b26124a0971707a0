#!/usr/bin/env node
import { homeOf } from "../kernel/home.ts";
import { loadProgram, saveCaches } from "./bundles.ts";

void loadProgram(homeOf(process.env))
  .main(process.argv.slice(2))
  .then(({ exitCode, warm }) => {
    saveCaches((name) => (name === "main" ? warm : exitCode === 0));
    process.exit(exitCode);
  });
