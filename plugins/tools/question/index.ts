import { definePlugin } from "tenon/plugin-api";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { ToolRenderers } from "tenon/plugin-api/views";

const OTHER = "Type another answer";

const tool = defineTool({
  description:
    "Ask the user to decide something that you cannot find out or safely assume. They can also answer freely.",
  interactive: true,
  input: {
    type: "object",
    properties: {
      question: { type: "string", minLength: 1 },
      options: { type: "array", maxItems: 8, items: { type: "string", minLength: 1 }, description: "Best first." },
    },
    required: ["question"],
  },
  effects: () => [],
  async run({ question, options = [] }, { scope, signal }) {
    const ui = scope.use(Ui);
    // Under a title of its own, so that the model cannot pass it off as an approval.
    const asked = { title: "The model asks", view: question, options: [...new Set([...options, OTHER])], signal };
    const choice = options.length > 0 ? await ui.select(asked) : OTHER;
    const answer = choice === OTHER ? await ui.input({ title: `The model asks: ${question}`, signal }) : choice;
    return { text: answer?.trim() ? `The user answered: ${answer}` : "The user did not answer. Do not ask again." };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "question", tool);
  ctx.contribute(ToolRenderers, "question", (call, result) => outputCard(argumentOf(call, "question"), result));
});
