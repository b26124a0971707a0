import { codeOf, Settings } from "tenon/plugin-api";
import type { Diagnosis, Examination } from "tenon/plugin-api/doctor";
import { asUser } from "tenon/plugin-api/kit/live-entries";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Models } from "tenon/plugin-api/models";
import { Providers, type Provider } from "tenon/plugin-api/providers";

export async function check({ scope: outer, network, signal }: Examination): Promise<Diagnosis[]> {
  const [models, scope] = [outer.use(Models), outer.child()];
  const settings = network ? { retry: { maxRetries: 0 } } : { offline: true, findLocalServers: false };
  scope.provide(Settings, await outer.use(Settings).with(settings, "doctor"));
  // Choosing a managed model would download and start it.
  for (const { name, data } of network ? [] : outer.list(Providers).values())
    if (data.managed) scope.contribute(Providers, name, { ...data, prepare: undefined } as Provider);
  try {
    const model = await models.select(scope);
    const name = `${fullName(model)} at ${new URL(model.baseUrl).origin}`;
    if (!network) return [{ status: "ok", text: `${name}; --network sends it one request` }];
    const { error } = await models.complete({
      model,
      scope,
      signal,
      system: "",
      tools: [],
      messages: [asUser("Say OK.", Date.now())],
    });
    if (error) throw error;
    return [{ status: "ok", text: `${name} answers` }];
  } catch (error) {
    if (network || codeOf(error) !== "no_model") throw error;
    const fix = "Export a provider's key, or run `tenon onboard`. For a local server, run `tenon doctor --network`.";
    return [{ status: "warn", text: "No key selects a model, and local servers were not asked", fix }];
  }
}
