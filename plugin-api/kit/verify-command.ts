import { basename } from "node:path";
import { parse, type Statement } from "unbash";

type Node = Statement["command"];

const ADVICE = "Join commands only with &&, or move them into a script";
const MAX_LENGTH = 10_000;
const MAX_WRAPPERS = 16;
const SHELLS = new Set(["sh", "bash", "dash", "zsh"]);

function problemInList(statements: readonly Statement[], depth: number): string | undefined {
  const [only, next] = statements;
  if (!only) return "it is empty";
  if (next) return `only the last of several commands gives the status. ${ADVICE}`;
  return only.background ? "a command in the background gives no status" : problemIn(only.command, depth);
}

function problemIn(node: Node, depth: number): string | undefined {
  const inAll = (nodes: readonly Node[]): string | undefined =>
    nodes.map((inner) => problemIn(inner, depth)).find(Boolean);
  switch (node.type) {
    case "AndOr":
      return node.operators.includes("||") ? `|| hides a failure. ${ADVICE}` : inAll(node.commands);
    case "Pipeline":
      return node.commands.length > 1 ? `a pipe gives only its last command's status. ${ADVICE}` : inAll(node.commands);
    case "Subshell":
    case "BraceGroup":
      return problemInList(node.body.commands, depth);
    case "TestCommand":
      return undefined;
    case "Command": {
      const words = [node.name, ...node.suffix].flatMap((word) => (word?.type === "Word" ? [word.value] : []));
      if (words[0] === "eval") return maskingIn(words.slice(1).join(" "), depth + 1);
      const shell = words.findIndex((word) => SHELLS.has(basename(word)));
      const script = words.findIndex((word, at) => shell >= 0 && at > shell && /^-\w*c$/.test(word));
      return script < 0 ? undefined : maskingIn(words[script + 1] ?? "", depth + 1);
    }
    default:
      return `a loop or a branch can hide a failure. ${ADVICE}`;
  }
}

/** Why a command's exit status might not show its failure, if it might. */
export function maskingIn(command: string, depth = 0): string | undefined {
  if (command.length > MAX_LENGTH) return `it is over ${MAX_LENGTH} characters long. Move it into a script`;
  if (depth > MAX_WRAPPERS) return `it lies in over ${MAX_WRAPPERS} shells. Move it into a script`;
  const { commands, errors = [] } = parse(command);
  return errors[0] ? `it cannot be parsed: ${errors[0].message}` : problemInList(commands, depth);
}
