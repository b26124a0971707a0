import { execFile } from "node:child_process";
import type { Environment } from "tenon/plugin-api";
import type { Tty } from "./tty.ts";

type Command = readonly [program: string, ...args: string[]];

const MAX_IMAGE_BYTES = 64 * 1024 * 1024;

function desktopOf(env: Environment): { readonly copy: Command; readonly image: Command } | undefined {
  if (env["WAYLAND_DISPLAY"]) return { copy: ["wl-copy"], image: ["wl-paste", "--type", "image/png"] };
  if (process.platform === "darwin")
    return { copy: ["pbcopy"], image: ["osascript", "-e", "the clipboard as «class PNGf»"] };
  const xclip: Command = ["xclip", "-selection", "clipboard"];
  return env["DISPLAY"] ? { copy: xclip, image: [...xclip, "-target", "image/png", "-out"] } : undefined;
}

/** Resolves to the output, or to nothing if the program is missing or fails. */
function run([program, ...args]: Command, env: Environment, input = ""): Promise<Buffer | undefined> {
  return new Promise((resolve) => {
    const options = { env, encoding: "buffer", timeout: 5000, maxBuffer: MAX_IMAGE_BYTES } as const;
    const child = execFile(program, args, options, (error, output) => resolve(error ? undefined : output));
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Both through the terminal, which works over SSH, and through the desktop, for terminals that refuse. */
export function copyText(text: string, tty: Tty, env: Environment): void {
  tty.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  const desktop = desktopOf(env);
  if (desktop) void run(desktop.copy, env, text);
}

export async function clipboardImage(env: Environment): Promise<Buffer | undefined> {
  const desktop = desktopOf(env);
  const output = desktop && (await run(desktop.image, env));
  if (!output?.length) return undefined;
  // AppleScript prints data as hex.
  return desktop?.image[0] === "osascript"
    ? Buffer.from(/PNGf(\w+)/.exec(output.toString())?.[1] ?? "", "hex")
    : output;
}
