import { basename } from "node:path";
import { parse, type Statement } from "unbash";

type Node = Statement["command"];

const ADVICE = "Join commands only with &&, or move them into a script";
const SHELLS = new Set(["sh", "bash", "dash", "zsh"]);

function problemInList(statements: readonly Statement[]): string | undefined {
  const [only, next] = statements;
  if (!only) return "it is empty";
  if (next) return `only the last of several commands gives the status. ${ADVICE}`;
  return only.background ? "a command in the background gives no status" : problemIn(only.command);
}

function problemIn(node: Node): string | undefined {
  const inAll = (nodes: readonly Node[]): string | undefined => nodes.map(problemIn).find(Boolean);
  switch (node.type) {
    case "AndOr":
      return node.operators.includes("||") ? `|| hides a failure. ${ADVICE}` : inAll(node.commands);
    case "Pipeline":
      return node.commands.length > 1 ? `a pipe gives only its last command's status. ${ADVICE}` : inAll(node.commands);
    case "Subshell":
    case "BraceGroup":
      return problemInList(node.body.commands);
    case "TestCommand":
      return undefined;
    case "Command": {
      const words = [node.name, ...node.suffix].flatMap((word) => (word?.type === "Word" ? [word.value] : []));
      if (words[0] === "eval") return maskingIn(words.slice(1).join(" "));
      const script = words.findIndex(
        (word, at) => /^-\w*c$/.test(word) && words.slice(0, at).some((name) => SHELLS.has(basename(name))),
      );
      return script < 0 ? undefined : maskingIn(words[script + 1] ?? "");
    }
    default:
      return `a loop or a branch can hide a failure. ${ADVICE}`;
  }
}

/** Why a command's exit status might not show its failure, if it might. */
export function maskingIn(command: string): string | undefined {
  const { commands, errors = [] } = parse(command);
  return errors[0] ? `it cannot be parsed: ${errors[0].message}` : problemInList(commands);
}
