import { createRequire } from "node:module";
import { Host, messageOf, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { printable } from "tenon/plugin-api/kit/text";
import type { Keyring } from "../keyring.ts";
import { signInWithDevice } from "../oauth/device.ts";
import { signInWithBrowser } from "../oauth/pkce.ts";
import { destination } from "./arguments.ts";

export async function login(scope: Scope, { store }: Keyring): Promise<void> {
  const [args, terminal] = [scope.use(Args), scope.use(Terminal)];
  const { provider, origin } = destination(scope);
  const { id, oauth } = provider;
  const useDevice = args.has("device") || !oauth?.authorizeUrl;
  const address = useDevice ? oauth?.deviceUrl : oauth.authorizeUrl;
  if (!oauth || !address) {
    throw new UsageError(`${id} has no sign-in${oauth ? " by device code" : ""}.`, {
      code: "no_oauth",
      remedy: oauth?.authorizeUrl ? "Leave out --device." : `Store a key with \`tenon auth set ${id}\`.`,
    });
  }
  // A damaged file must be found before the sign-in, whose result could not be kept.
  store.read();

  const say = (text: string): void => void terminal.stderr.write(printable(`${text}\n`));
  const visit = ({ href }: URL): void => {
    say(`To sign in to ${id}, open:\n${href}`);
    if (args.has("no-browser") || terminal.kindOf("stdin") !== "terminal") return;
    openInBrowser(href).catch((error: unknown) =>
      scope.use(Host).warn(`No browser could be opened: ${messageOf(error)}`, error),
    );
  };
  const signIn = useDevice ? signInWithDevice : signInWithBrowser;
  const tokens = await signIn(address, { oauth, scope, signal: terminal.signal, say, visit });
  await store.update((entries) => entries.set(id, { type: "oauth", origin, tokenUrl: oauth.tokenUrl, ...tokens }));
  printReport(scope, { provider: id, origin }, `Signed in to ${id}.\n`);
}

/** Required, since the bundle would take this ES module's namespace for its default export. */
async function openInBrowser(address: string): Promise<void> {
  const { default: open }: typeof import("open") = createRequire(import.meta.filename)("open");
  await open(address);
}
