import type { CosmiconfigResult, OptionsSync } from "cosmiconfig";

// The package ships this class without its types.
declare module "cosmiconfig/dist/ExplorerSync.js" {
  export class ExplorerSync {
    constructor(options: Partial<OptionsSync>);
    load(file: string): CosmiconfigResult;
  }
}
