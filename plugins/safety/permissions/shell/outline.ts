import { basename } from "node:path";
import { MAX_NESTING } from "tenon/plugin-api/kit/limits";
import { forEachChild, parse, type Command, type Redirect, type SyntaxNode } from "unbash";
import { behaviourOf, type Operand } from "./programs.ts";
import { isKnown, literal, operandsOf, SUPPLIED, wordOf, type Word } from "./words.ts";
import { unwrap } from "./wrappers.ts";

/** One program that a command line runs, or one variable that it sets. */
export interface Part {
  /** The program's bare name, in lower case. */
  readonly program: string;
  readonly words: readonly Word[];
  /** `wraps` only runs other parts. */
  readonly does: "wraps" | "reads" | "anything";
}

/** What a command line would do, as far as its text tells. */
export interface Outline {
  readonly parts: Part[];
  readonly operands: Operand[];
  /** Where it changes directory to, in order. */
  readonly moves: Word[];
  /** It may run a program that is not among the parts. */
  isOpaque: boolean;
  /** It does something that no pattern describes, such as defining a function. */
  isIrregular: boolean;
}

const MAX_LENGTH = 1_000_000;
const MAX_DEPTH = 16;
const SYSTEM_DIRECTORY = /^(\/usr)?\/bin\/(?=[^/]+$)/;
/** Other variables, such as PATH, can change what a program does. Programs do not read lower-case ones, but for these. */
const HARMLESS_VARIABLE =
  /^(LANG|LC_\w+|TZ|CI|NO_COLOR|FORCE_COLOR|TERM|NODE_ENV|DEBUG|RUST_(LOG|BACKTRACE)|(?!npm_|\w*_proxy=)[a-z_][a-z\d_]*)=/;
/** Bash evaluates an array's index wherever it takes a number or a name, even from quoted text. */
const CODE_IN_INDEX = /\w\[[^\]\s]{0,80}(\$\(|`)/;
const DEVICE = /^\/dev\/(null|stdin|stdout|stderr|fd\/[012])$/;

export function outlineOf(command: string): Outline {
  const outline: Outline = { parts: [], operands: [], moves: [], isOpaque: false, isIrregular: false };
  addScript(outline, command, { depth: 0, nesting: 0, repeats: false, source: command });
  return outline;
}

interface Context {
  /** How many programs wrap this one. */
  readonly depth: number;
  /** How many nodes lie around this one. */
  readonly nesting: number;
  /** In a loop or a function. */
  readonly repeats: boolean;
  /** The text that the positions of nodes refer to. */
  readonly source: string;
}

function addScript(outline: Outline, script: string, context: Context): void {
  if (script.length > MAX_LENGTH || script.includes("\0")) outline.isOpaque = true;
  else visit(outline, parse(script), { ...context, source: script });
}

function visit(outline: Outline, node: SyntaxNode, outer: Context): void {
  if (outer.nesting > MAX_NESTING) return void (outline.isOpaque = true);
  const source = node.type === "Script" ? (node.source ?? outer.source) : outer.source;
  const context = { ...outer, source, nesting: outer.nesting + 1 };
  outline.isOpaque ||= hidesCode(node) || (node.type === "Command" && hasStrayParenthesis(node, context.source));
  outline.isIrregular ||= isIrregular(node);
  if (node.type === "Command") addCommand(outline, wordsOf(node), context);
  if (node.type === "Redirect") addRedirect(outline, node);
  if (node.type === "Assignment") addAssignment(outline, literal(node.text));
  if (node.type === "For") addAssignment(outline, literal(`${node.name.value}=`));
  const inner = /^(For|ArithmeticFor|While|Select|Function)$/.test(node.type) ? { ...context, repeats: true } : context;
  forEachChild(node, (child) => visit(outline, child, inner));
}

/** The parser drops a `(` after a program's name without reporting it. */
function hasStrayParenthesis({ name }: Command, source: string): boolean {
  return name !== undefined && /^([ \t]|\\\n)*\(/.test(source.slice(name.end));
}

function hidesCode(node: SyntaxNode): boolean {
  switch (node.type) {
    case "Script":
      return (node.errors?.length ?? 0) > 0;
    case "CommandExpansion":
    case "ProcessSubstitution":
    case "ArithmeticCommandExpansion":
      return !node.script;
    case "Transform":
      return node.operand.value === "P";
    case "Unknown":
      return true;
    case "SingleQuoted":
    case "AnsiCQuoted":
    case "Literal":
      return CODE_IN_INDEX.test(node.value);
    case "Word":
      return !node.parts && CODE_IN_INDEX.test(node.value);
    default:
      return false;
  }
}

function isIrregular(node: SyntaxNode): boolean {
  if (node.type === "ArithmeticWord") return !/^\d+$/.test(node.value);
  if (node.type === "ParameterExpansion") return node.prefix === "!" || node.index !== undefined;
  if (node.type === "Assignment") return node.index !== undefined || node.value.type === "ArrayValue";
  if (node.type === "TestBinary") return node.operator.startsWith("-");
  if (node.type === "TestUnary") return /^-[vR]$/.test(node.operator);
  // These can print a variable, which may hold a key.
  if (node.type === "HereString") return !node.target || !isKnown(wordOf(node.target));
  if (node.type === "HereDocBody") return node.parts?.some(({ type }) => type !== "Literal") ?? false;
  return /^(Function|Coproc|Select|Slice|FileDescriptorVariable|ArithmeticCommandExpansion)$/.test(node.type);
}

const wordsOf = ({ name, args }: Command): Word[] =>
  name ? [name, ...args].map((word) => (word.type === "Word" ? wordOf(word) : literal(word.text))) : [];

function addAssignment(outline: Outline, word: Word): void {
  if (!HARMLESS_VARIABLE.test(word.value)) outline.parts.push({ program: word.value, words: [word], does: "anything" });
}

function addRedirect(outline: Outline, { operator, target }: Redirect): void {
  const word = target ? wordOf(target) : SUPPLIED;
  if (DEVICE.test(word.value) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(word.value))) return;
  if (target?.parts?.length === 1 && target.parts[0]?.type === "ProcessSubstitution") return;
  outline.operands.push({ word, use: operator === "<" ? "read" : "write" });
}

function addCommand(outline: Outline, [name, ...args]: readonly Word[], context: Context): void {
  if (!name) return;
  if (name.kind !== "literal" || context.depth > MAX_DEPTH) return void (outline.isOpaque = true);
  const typed = name.value.replace(SYSTEM_DIRECTORY, "");
  const program = basename(typed).toLowerCase();
  const wrapped = unwrap(program, args);
  const { onlyReads, operands } = behaviourOf(program, args);
  // `./ls` is not ls, and a name with a space in it must not pass for a program and its argument.
  const isReal = typed === program;
  outline.isIrregular ||= /\s/.test(typed);
  outline.isOpaque ||= wrapped.isOpaque === true;
  const reads = onlyReads && args.every((word) => isKnown(word) || word.value === "$?");
  const does = isReal && wrapped.isTransparent ? "wraps" : isReal && reads ? "reads" : "anything";
  outline.parts.push({ program, words: [{ ...name, value: typed }, ...args], does });
  if (does !== "wraps")
    for (const operand of operands) if (!DEVICE.test(operand.word.value)) outline.operands.push(operand);

  if (/^(cd|pushd|popd)$/.test(program)) {
    const [target, ...others] = operandsOf(args);
    const isPlain = target && others.length === 0 && !/^[-+]/.test(target.value) && !context.repeats;
    outline.moves.push(isPlain ? target : SUPPLIED);
  }
  if (wrapped.moves) outline.moves.push(SUPPLIED);
  const inner = { ...context, depth: context.depth + 1 };
  for (const word of wrapped.assignments ?? []) addAssignment(outline, word);
  for (const words of wrapped.commands ?? []) addCommand(outline, words, inner);
  for (const script of wrapped.scripts ?? []) addScript(outline, script, inner);
}
