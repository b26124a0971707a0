import { defineSetting } from "tenon/plugin-api";

export const ServeSettings = defineSetting<{
  readonly host: string;
  readonly port: number;
  readonly allowedHosts: readonly string[];
  readonly maxBodyBytes: number;
  readonly requestsPerMinute: number;
}>("serve");
