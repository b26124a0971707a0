// Recognises credentials by their shape, for text that outlives its session. Known keys are `Redaction`'s job.

const SHAPES = [
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[^]*?(?:-----END [A-Z ]{0,40}-----|$)/,
  /\b(?:sk|[rs]k_(?:live|test)|gh[oprsu]|github_pat|glpat|xox[abeprs]|xapp|npm|pypi|hf|gsk|xai|whsec)[-_](?=[\w-]{0,80}\d)[\w-]{16,}/,
  /\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\bAIza[\w-]{35}/,
  /\beyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,}/,
  /(?<=\b(?:Bearer|Basic) )(?=[\w.~+/=-]{0,80}[\d=])[\w.~+/=-]{16,}/,
  /(?<=:\/\/[^\s:/@]{1,100}:)(?![$<{])[^\s/@]{3,200}(?=@)/,
];

/** A value after a name such as `API_KEY=` or `password is`. It must have a digit and a letter, as words and code do not. */
const NAMED =
  /((?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret)[ _-]?key)["']?(?: is | ?[:=] ?)["']?)(?=[^\s"']{0,80}\d)(?=[^\s"']{0,80}[a-z])[^\s"'$<{(][^\s"'(),;]{5,}(?![^\s"',;)])/gi;

const BY_SHAPE = new RegExp(SHAPES.map(({ source }) => source).join("|"), "g");

export const withoutSecrets = (text: string): string => text.replace(BY_SHAPE, "[secret]").replace(NAMED, "$1[secret]");
