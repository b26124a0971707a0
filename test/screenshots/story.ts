// The scripted session that the pictures show.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bash, callTool } from "../../fixtures/model/script.ts";

export const OUTPUT = join(tmpdir(), "tenon-screenshots");
export const FILES = {
  "src/cart.js":
    "export function total(items) {\n  let sum = 0;\n  for (const item of items) sum += item.price;\n  return Math.round(sum * 100) / 100;\n}\n",
  "check.js": `import { total } from "./src/cart.js";\nconst sum = total([{ price: 2.5, quantity: 3 }]);\nconsole.log(sum === 7.5 ? "ok: three at 2.50 cost 7.50" : "wrong: " + sum);`,
  "package.json": { type: "module" },
};
const ANSWER = `\`total\` added each price **once**, whatever the quantity. It now multiplies.

| Cart | Before | After |
| --- | ---: | ---: |
| 3 × 2.50 | 2.50 | 7.50 |`;
const MORE = `## Next steps\n\n1. Keep prices in *cents*, so that no rounding is needed\n2. Refuse a negative quantity\n\n\`\`\`ts\nconst cents = (price: number): number => Math.round(price * 100); // exact\n\`\`\`\n\n> Both change the stored format.`;
const edit = (oldText, newText) => callTool("edit", { path: "src/cart.js", edits: [{ oldText, newText }] });
export const SCRIPT = [
  {
    thinking: "The total probably ignores a field. Read the cart first.",
    ...callTool("read", { path: "src/cart.js" }),
  },
  edit("item.price;", "item.price * item.quantity;"),
  bash("node check.js"),
  { text: ANSWER },
  callTool("todo", {
    items: [
      { text: "Count quantities", status: "done" },
      { text: "Keep prices in cents", status: "doing" },
      { text: "Refuse negative quantities", status: "todo" },
    ],
  }),
  { text: MORE },
  edit("Math.round(sum * 100) / 100", "sum"),
];
