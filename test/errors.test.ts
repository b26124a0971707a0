import { expect, test } from "vitest";
import { tenon } from "../fixtures/cli.ts";
import { pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";

const user = (content, name = "settings.json") => ({ [`../home/${name}`]: content });
const manifest = (keys) => pluginFiles("a", keys, "", ".");

const flags = [
  ["--modle x", /Unknown flag --modle[^]+Did you mean --model/],
  ["--model", /--model needs a value/],
  ["--yes=no", /--yes takes no value/],
  ["--mode xml", /"xml"[^]+text, json/],
  ["--max-tokens lots", /needs a number, not "lots"/],
  ["-a -na", /--approve cannot be combined with --no-approve/],
  ["-ne --role plan", /--role is a flag of builtin:roles, which is off/],
  ["--disable builtin:stats stats", /`tenon stats` is a command of builtin:stats, which is off/],
  ["--cwd absent", /absent: it is not a directory/],
  ["--frontend absent", /no frontend "absent"[^]+print/],
  ["--bare", /No frontend/],
  ["-e ./absent.ts", /absent.ts: there is no such file/],
  ["--extension=", /no plugin ""/],
  ["-e builtin:bsh", /Did you mean builtin:bash/],
  ["-e shelf:a", /no resolver for "shelf:"/],
  ["--disable absent", /no plugin "absent"/],
  ["--set yolo", /key=value/],
  ["--set shelPath=sh", /Did you mean shellPath/],
  ["--set pluginTimeoutMs=soon", /pluginTimeoutMs must be integer/],
  ["--set plugins=./a.ts", /only in a settings file[^]+-e/],
  ["plugin lst", /no command `tenon plugin lst`[^]+plugin list/],
  ["plugin info", /Usage: tenon plugin info <plugin>/],
  ["plugin enable bsh", /Did you mean bash/],
  ["plugin disable permissions --local", /cannot remove the safety plugin/],
  ["trust", /no settings or plugins of its own/],
  ["--base-url http://127.0.0.1:1 --model m --api-key-env UNSET_NAME -p go", /UNSET_NAME/],
  ["--model openai/gpt-4o -p go", /OPENAI_API_KEY/],
].map(([line, message]) => [line, {}, message]);

const settings = [
  [user(`{\n"yolo": tru}`), /settings.json:2:9/],
  [user(`{"plugins": [],\n"plugins": []}`), /settings.json:2:1: the key "plugins" appears twice/],
  [user("a: [\nb", "settings.yaml"), /settings.yaml:2:/],
  [user(Buffer.from("\ufeff{}", "utf16le")), /UTF-8/],
  [user([]), /does not hold an object/],
  [{ ...user({}), ...user("", "settings.yml") }, /more than one settings file/],
  [user({ plugins: "./a.ts" }), /plugins must be a list/],
  [user({ shellpath: "sh" }), /Did you mean shellPath/],
  [user({ tools: { exlude: [] } }), /tools has an unknown key "exlude"/],
  [user({ steeringMode: "some" }), /one of .*one-at-a-time/],
  [{ ".tenon/settings.json": { yolo: true } }, /a project cannot set yolo/],
  [{ ".tenon/settings.local.json": { permissions: { assumeYes: true } } }, /cannot set permissions.assumeYes/],
].map(([files, message]) => ["-a -p go", files, message]);

const manifests = [
  [{ "a/plugin.json": "{" }, /plugin.json:1:2/],
  [{ "a/notes.txt": "" }, /has no plugin.json/],
  [manifest({ id: undefined }), /required property 'id'/],
  [manifest({ apiVersion: 2 }), /API 2[^]+Update tenon/],
  [manifest({ need: [] }), /unknown key "need"/],
  [manifest({ main: "gone.ts" }), /gone.ts, does not exist/],
  [manifest({ main: undefined, hooks: ["input"] }), /no "main"/],
  [manifest({ contributes: { flags: { "--loud": { type: "boolean", description: "" } } } }), /the key "--loud"/],
  [manifest({ needs: ["absent"] }), /a needs the "absent" service/],
  [manifest({ provides: ["files"] }), /Both builtin:files and a[^]+replaces/],
  [manifest({ provides: ["x"], needs: ["x"] }), /a -> a/],
  [{ ...manifest({ settings: { size: { type: "huge" } } }), ...user({ size: 1 }) }, /schema of size is wrong/],
].map(([files, message]) => ["-e ./a -p go", files, message]);

const twins = { "a.ts": "", "../home/plugins/a.ts": "" };

test.each([...flags, ...settings, ...manifests, ["plugin enable ./a.ts", twins, /"a" is already on/]])(
  "tenon %s is refused with one message and a remedy (%#)",
  async (line, files, message) => {
    const run = await tenon(new Project(files), line.split(" "));
    expect(run).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
    expect(run.stderr).toMatch(/^tenon: .+\n(?!tenon:).+\n$/);
  },
);
