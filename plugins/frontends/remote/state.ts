// remote.json, which the commands and the daemon share. It holds no token, only their hashes.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { projectData } from "tenon/plugin-api/kit/project-data";

/** Where devices connect. It has `tls` or a `tunnel`. */
export interface Door {
  readonly host: string;
  /** 0 until one has been chosen. */
  readonly port: number;
  readonly tls?: { readonly key: string; readonly cert: string } | undefined;
  /** The origin of the user's own tunnel. */
  readonly tunnel?: string | undefined;
}

export interface Device {
  readonly id: string;
  /** What its browser says that it is. */
  readonly kind: string;
  readonly hash: string;
  readonly pairedAt: number;
}

export interface State {
  readonly door?: Door | undefined;
  readonly code?: { readonly hash: string; readonly expiresAt: number } | undefined;
  readonly devices: readonly Device[];
}

const fileOf = (scope: Scope): string => join(projectData(scope.use(Host), "remote"), "remote.json");

const parsed = (text: string): State => (text ? JSON.parse(text) : { devices: [] });

export function readState(scope: Scope): State {
  const file = fileOf(scope);
  return parsed(existsSync(file) ? readFileSync(file, "utf8") : "");
}

export function changeState(scope: Scope, change: (state: State) => Partial<State>): Promise<void> {
  return updateLockedFile(
    fileOf(scope),
    (text) => `${JSON.stringify({ ...parsed(text), ...change(parsed(text)) }, null, 2)}\n`,
  );
}
