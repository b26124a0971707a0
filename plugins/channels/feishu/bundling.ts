// Nearly all of the SDK's 6 MB is one generated method for each endpoint, in the classes that its Client extends.
import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";

const CUTS: [RegExp, string][] = [
  [
    /^class Client extends Client\$1 \{\s+constructor\(params\) \{\s+super\(\);/m,
    "class Client { constructor(params) {",
  ],
  [/^class Client\$[\w$]+ (?:extends Client\$[\w$]+ )?\{\n[^]*?^\}$/gm, ""],
  // It looks for its own package.json, which a bundle does not have.
  [/__dirname/g, "import.meta.filename"],
];

function cut(source: string, [pattern, replacement]: [RegExp, string]): string {
  if (source.search(pattern) < 0) throw new Error(`Feishu's SDK has changed: nothing matches ${pattern}.`);
  return source.replace(pattern, replacement);
}

export const plugins: Plugin[] = [
  {
    name: "feishu",
    setup: (bundler) =>
      bundler.onLoad({ filter: /@larksuiteoapi[\\/]node-sdk[\\/]es[\\/]index\.js$/ }, ({ path }) => ({
        contents: CUTS.reduce(cut, readFileSync(path, "utf8")),
      })),
  },
];
