import type { ModelMessage, TextBlock } from "tenon/plugin-api/messages";
import type { ProviderError } from "tenon/plugin-api/providers";

const PLACEHOLDER: TextBlock = { type: "text", text: "[An image was left out: this model does not accept images.]" };

const hasImage = (message: ModelMessage): boolean => message.content.some(({ type }) => type === "image");

/** Whether a request failed because its server takes no images. Left alone, every later one would too. */
export function refusedImages({ message }: ProviderError, messages: readonly ModelMessage[]): boolean {
  const refusal = /(not|n't) support|unsupported|only supported|not a multimodal|unknown variant|must be a string/i;
  return /image|multimodal|vision|content must/i.test(message) && refusal.test(message) && messages.some(hasImage);
}

/** The function returns the same copy for the same message, so that its encoded bytes are reused. */
export function createImageFilter(): (messages: readonly ModelMessage[]) => ModelMessage[] {
  const copies = new WeakMap<ModelMessage, ModelMessage>();
  return (messages) =>
    messages.map((message) => {
      if (message.role === "assistant" || !hasImage(message)) return message;
      const copy = copies.get(message) ?? {
        ...message,
        content: message.content.map((block) => (block.type === "image" ? PLACEHOLDER : block)),
      };
      copies.set(message, copy);
      return copy;
    });
}
