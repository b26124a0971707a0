// Service files that keep a daemon running.
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { printReport } from "tenon/plugin-api/kit/report";
import { shellQuoted } from "tenon/plugin-api/kit/shell-quote";
import { argvOf, launchOf } from "./launch.ts";
import { placeOf, type Place } from "./place.ts";

interface Service extends Place {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly userHome: string;
  readonly configHome: string;
}

interface Unit {
  readonly file: string;
  readonly text: string;
  /** The command that turns it on. */
  readonly enable: string;
}

function systemd({ key, argv, env, directory, configHome }: Service): Unit {
  const literal = (text: string): string => text.replaceAll("%", "%%");
  const quoted = (text: string): string => literal(JSON.stringify(text));
  const text = `[Unit]
Description=tenon daemon ${key}

[Service]
ExecStart=${argv.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
Environment=${Object.entries(env)
    .map(([name, value]) => quoted(`${name}=${value}`))
    .join(" ")}
EnvironmentFile=-${literal(join(directory, "env"))}
Restart=on-failure
RestartSec=5
SuccessExitStatus=143

[Install]
WantedBy=default.target
`;
  const name = `tenon-${key}.service`;
  return {
    file: join(configHome, "systemd/user", name),
    text,
    enable: `systemctl --user daemon-reload && systemctl --user enable --now ${name}`,
  };
}

function launchd({ key, argv, env, log, userHome }: Service): Unit {
  const string = (text: string): string =>
    `<string>${text.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</string>`;
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${string(`tenon.${key}`)}
  <key>ProgramArguments</key><array>${argv.map(string).join("")}</array>
  <key>EnvironmentVariables</key><dict>${Object.entries(env)
    .map(([name, value]) => `<key>${name}</key>${string(value)}`)
    .join("")}</dict>
  <key>StandardErrorPath</key>${string(log)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`;
  const file = join(userHome, "Library/LaunchAgents", `tenon.${key}.plist`);
  return { file, text, enable: `launchctl bootstrap gui/$(id -u) ${shellQuoted(file)}` };
}

export function installService(scope: Scope): void {
  const [args, { env, home }, launch] = [scope.use(Args), scope.use(Host), launchOf(scope)];
  const userHome = env["HOME"] || homedir();
  const manager = args.string("manager") ?? (process.platform === "darwin" ? "launchd" : "systemd");
  const place = placeOf(scope);
  const unit = (manager === "launchd" ? launchd : systemd)({
    ...place,
    argv: [...argvOf(launch), `--cwd=${launch.cwd}`],
    env: { TENON_HOME: home, PATH: env["PATH"] ?? "" },
    userHome,
    configHome: env["XDG_CONFIG_HOME"] || join(userHome, ".config"),
  });
  if (args.has("dry-run")) return printReport(scope, unit, unit.text);
  for (const directory of [dirname(unit.file), place.directory]) mkdirSync(directory, { recursive: true, mode: 0o700 });
  replaceFile(unit.file, unit.text, 0o600);
  printReport(scope, unit, `Wrote ${unit.file}. To turn it on:\n  tenon daemon stop; ${unit.enable}\n`);
}
