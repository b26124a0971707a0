import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";
import type { ProcessSpec } from "tenon/plugin-api/processes";
import { SECRET_NAME } from "tenon/plugin-api/redaction";

/** The variables that move each tool's cache, and its place among the private ones. */
const CACHES = {
  XDG_CACHE_HOME: ".",
  npm_config_cache: "npm",
  YARN_CACHE_FOLDER: "yarn",
  YARN_GLOBAL_FOLDER: "yarn-berry",
  BUN_INSTALL_CACHE_DIR: "bun",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
  CCACHE_DIR: "ccache",
};

/** Names that only look secret. git fails if it has a count of settings but not their keys. */
const HARMLESS = /^GIT_(?:AUTHOR_(?:NAME|EMAIL|DATE)|CONFIG_KEY_\d+)$/;
const OF_THE_HOST =
  /^(?:(?:https?|all|no|ftp)_proxy|npm_config_(?:(?:https?_|no)?proxy|cache)|NODE_COMPILE_CACHE|XDG_RUNTIME_DIR|DBUS_\w+)$/i;
const HOLDS_LOGIN = /:\/\/[^/\s@:]*:[^/\s@]*@|^https?:\/\/[^/\s@]+@|^authorization:/i;

const isKept = ([name, value = ""]: [string, string | undefined]): boolean =>
  (HARMLESS.test(name) || !SECRET_NAME.test(name)) && !OF_THE_HOST.test(name) && !HOLDS_LOGIN.test(value);

/** PowerShell does not start unless its data directory exists or can be made. */
function forPowerShell(env: Environment, cache: string): Environment {
  const data = env["XDG_DATA_HOME"] || `${env["HOME"]}/.local/share`;
  return existsSync(join(data, "powershell/Modules")) ? {} : { XDG_DATA_HOME: join(cache, "data") };
}

/** `env` without credentials, and with the sandbox's own directories and proxy. */
export function confinedEnvironment(
  { argv, env = {} }: ProcessSpec,
  { tmp, cache }: { tmp: string; cache: string },
  proxyPort: number | undefined,
): Environment {
  const proxy = `http://127.0.0.1:${proxyPort}`;
  const direct = "localhost,127.0.0.1,::1,0.0.0.0";
  return {
    ...Object.fromEntries(Object.entries(env).filter(isKept)),
    ...Object.fromEntries(Object.entries(CACHES).map(([name, place]) => [name, join(cache, place)])),
    ...(argv[0] === "pwsh" && forPowerShell(env, cache)),
    // Or any npm script would ask for the registry.
    npm_config_update_notifier: "false",
    TMPDIR: tmp,
    TMP: tmp,
    TEMP: tmp,
    ...(proxyPort !== undefined && {
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      http_proxy: proxy,
      https_proxy: proxy,
      NO_PROXY: direct,
      no_proxy: direct,
      NODE_USE_ENV_PROXY: "1",
    }),
  };
}
