// Who gets through to a conversation.
import type { ChannelMessage } from "tenon/plugin-api/channels";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Conversation } from "./conversation.ts";
import type { Desk } from "./desk.ts";

export class Reception {
  readonly conversations = new Map<string, Conversation>();
  readonly #desk: Desk;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  receive(message: ChannelMessage): void {
    const { name, store } = this.#desk;
    if (!this.#desk.trusts(message.sender)) return this.#turnAway(message);
    if (!this.#isAllowedPlace(message) || !store.isNew(name, message)) return;
    if (!message.group) store.peers.locate(name, message);
    this.#conversationOf(message).hear(message);
  }

  /** Takes up a message that the last gateway did not finish. */
  recover(message: ChannelMessage, canRun: boolean): void {
    const desk = this.#desk;
    const isWelcome = desk.trusts(message.sender) && this.#isAllowedPlace(message);
    if (isWelcome && canRun) return this.#conversationOf(message).hear(message);
    desk.store.finished(desk.name, message);
    if (!isWelcome) return;
    const text = `tenon stopped before it had answered "${oneLine(message.text, 80)}". Write again to have it go on.`;
    desk.say(message.conversation, text);
  }

  #conversationOf({ conversation: id }: ChannelMessage): Conversation {
    const conversation = this.conversations.get(id) ?? new Conversation(this.#desk, id);
    this.conversations.set(id, conversation);
    return conversation;
  }

  /** All of a group's members read the replies, so the owner must have named it. */
  #isAllowedPlace({ group }: ChannelMessage): boolean {
    const { name, settings, log } = this.#desk;
    if (!group || settings.groups.includes(`${name}:${group}`)) return true;
    log(`A paired sender wrote in a group. To answer there, add "${name}:${group}" to the gateway.groups setting.`);
    return false;
  }

  /** The code goes to the owner alone, so a stranger cannot pair without them. */
  #turnAway(message: ChannelMessage): void {
    const desk = this.#desk;
    if (message.group || desk.settings.dmPolicy !== "pairing") return;
    const outcome = desk.store.peers.knock(desk.name, message);
    if (outcome === "paired") {
      // If the service delivers the code again, it must not become a prompt.
      desk.store.isNew(desk.name, message);
      desk.log(`${message.sender} is paired.`);
      desk.say(message.conversation, "You are paired. Write to the agent, or send /help.");
    } else if (outcome) {
      const approve = `tenon gateway pairing approve ${desk.name} ${message.sender}`;
      const who = `${message.sender}${outcome.name ? ` (${JSON.stringify(outcome.name)})` : ""}`;
      desk.log(`${who} asks to be paired. Give them the code ${outcome.code}, or run: ${approve}`);
      const text = `This bot is private. Send the code that its owner was just shown, or have them run: ${approve}`;
      desk.say(message.conversation, text);
    }
  }
}
