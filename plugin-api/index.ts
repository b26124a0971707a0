export * from "./errors.ts";
export * from "./host.ts";
export * from "./manifest.ts";
export * from "./plugins.ts";
export * from "./schemas.ts";
export * from "./scope.ts";
export * from "./settings.ts";
export * from "./tokens.ts";
