import { UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { offerBrowser } from "tenon/plugin-api/kit/browser-sign-in";
import { printReport } from "tenon/plugin-api/kit/report";
import { printable } from "tenon/plugin-api/kit/text";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import type { Keyring } from "../keyring.ts";
import { signInWithDevice } from "../oauth/device.ts";
import type { Flow } from "../oauth/flow.ts";
import { signInWithBrowser } from "../oauth/pkce.ts";
import { destination } from "./arguments.ts";

export async function login(scope: Scope, keyring: Keyring): Promise<void> {
  const { signal, stderr } = scope.use(Terminal);
  const { provider, origin } = destination(scope);
  await signIn(provider, origin, keyring, { scope, signal, say: (text) => void stderr.write(printable(`${text}\n`)) });
  printReport(scope, { provider: provider.id, origin }, `Signed in to ${provider.id}.\n`);
}

export async function signIn(
  provider: ProviderEntry,
  origin: string,
  { store }: Keyring,
  { scope, signal, say }: Pick<Flow, "scope" | "signal" | "say">,
): Promise<void> {
  const args = scope.use(Args);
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

  const visit = ({ href }: URL): void => {
    say(`To sign in to ${id}, open:\n${href}`);
    offerBrowser(href, scope);
  };
  const flow = useDevice ? signInWithDevice : signInWithBrowser;
  const tokens = await flow(address, { oauth, scope, signal, say, visit });
  await store.update((entries) => entries.set(id, { type: "oauth", origin, tokenUrl: oauth.tokenUrl, ...tokens }));
}
