// The scratch project of the tour: a bill splitter that loses a cent.
export const PROMPT = "The tests fail. Find out why, and fix it.";

export const TEST_COMMAND = "node split.test.mjs";

const BUG = `  const share = Math.floor(cents / people);
  return Array.from({ length: people }, () => share);`;

export const FIX = {
  oldText: BUG,
  newText: `  const share = Math.floor(cents / people);
  const left = cents % people;
  return Array.from({ length: people }, (_, i) => share + (i < left ? 1 : 0));`,
};

export const FILES = {
  "split.mjs": `/** Splits a bill into shares of whole cents. */
export function split(cents, people) {
${BUG}
}
`,
  "split.test.mjs": `import { log } from "node:console";
import { split } from "./split.mjs";

for (const [cents, people] of [[900, 3], [1000, 3], [5, 2]]) {
  const paid = split(cents, people).reduce((sum, share) => sum + share);
  const verdict = paid === cents ? "pass" : "FAIL";
  log(\`\${verdict}  \${people} people split \${cents} cents and pay \${paid}\`);
  if (paid !== cents) process.exitCode = 1;
}
`,
};
