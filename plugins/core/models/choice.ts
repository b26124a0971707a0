import { UsageError, type Environment } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import { isThinkingLevel } from "tenon/plugin-api/kit/thinking";
import type { ModelChoice } from "tenon/plugin-api/models";

export function choiceFromFlags(args: Args, env: Environment): ModelChoice {
  const provider = args.string("provider");
  const model = args.string("model");
  if (provider !== undefined && model === undefined) {
    throw new UsageError("--provider needs --model.", { code: "bad_flag", remedy: "Add --model <id>." });
  }
  const hasKey = args.has("api-key") || args.has("api-key-env");
  if (hasKey && model === undefined && !args.has("models") && !args.has("base-url")) {
    throw new UsageError("A key was given, but not the model that it is for.", {
      code: "bad_flag",
      remedy: "Add --model <provider>/<id>.",
    });
  }
  return {
    provider,
    model,
    thinking: [args.string("thinking")].find(isThinkingLevel),
    api: args.string("api"),
    toolProtocol: args.string("tool-protocol"),
    baseUrl: args.string("base-url"),
    apiKey: keyFromFlags(args, env),
    contextWindow: tokens(args, "context-window"),
    maxTokens: tokens(args, "max-tokens"),
  };
}

function keyFromFlags(args: Args, env: Environment): string | undefined {
  const variable = args.string("api-key-env");
  const key = (variable === undefined ? args.string("api-key") : (env[variable] ?? ""))?.trim();
  if (key !== "") return key;
  // A key given here by mistake must not be echoed.
  const name = variable !== undefined && /^[A-Z_][A-Z0-9_]*$/.test(variable) ? variable : "a variable";
  throw new UsageError(
    variable === undefined ? "--api-key is empty." : `--api-key-env names ${name}, which is not set.`,
    {
      code: "missing_key",
      remedy: "Export the variable with the key as its value, and give its name without a $.",
    },
  );
}

function tokens(args: Args, flag: string): number | undefined {
  const text = args.string(flag);
  if (text === undefined) return undefined;
  if (Number.isSafeInteger(Number(text)) && Number(text) > 0) return Number(text);
  throw new UsageError(`--${flag} cannot be ${text}.`, {
    code: "bad_flag",
    remedy: "Give a whole number of tokens, 1 or more.",
  });
}
