import { Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { MERGE_TRAILER, type PullRequest } from "tenon/plugin-api/forge";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { printable } from "tenon/plugin-api/kit/text";
import type { Api } from "./api.ts";
import { getPull } from "./pull-requests.ts";
import type { Repositories } from "./repositories.ts";

const MAX_LISTED = 250;

/** git and GitHub read trailers, such as Co-authored-by, only from the last paragraph. */
const ENDS_IN_TRAILERS = /(?:^|\n\n)(?:[a-z]+(?:-[a-z]+)+: .*\n)+$/i;

/** Rejects unless GitHub's list of the commits ends at the head. */
export async function squashMessage(
  api: Api,
  { number, title, head }: Pick<PullRequest, "number" | "title" | "head">,
  nonce: string,
): Promise<{ subject: string; body: string }> {
  const commits = await api.all<{ sha: string; commit: { message: string } }>(`pulls/${number}/commits`);
  const last = commits.at(-1)?.sha;
  if (last !== head) {
    throw new TenonError(`GitHub's list of the commits of #${number} ends at ${last ?? "nothing"}, not at ${head}.`, {
      code: "commits_not_listed",
      remedy: commits.length >= MAX_LISTED ? `GitHub lists only ${MAX_LISTED} commits. Squash some.` : undefined,
    });
  }
  const messages = commits.map(({ commit }) => commit.message.replaceAll("\r\n", "\n").trim());
  const text = messages.length === 1 ? messages.join("").replace(/^.*\n*/, "") : messages.join("\n\n");
  const gap = text === "" ? "" : ENDS_IN_TRAILERS.test(`${text}\n`) ? "\n" : "\n\n";
  return { subject: `${title} (#${number})`, body: `${text}${gap}${MERGE_TRAILER}: ${nonce}` };
}

export async function printSquashMessage(scope: Scope, repositories: Repositories): Promise<void> {
  const [typed = "", head = "", ...rest] = scope.use(Args).positionals;
  if (!/^#?[1-9]\d{0,9}$/.test(typed) || !/^[\da-f]{40}$/i.test(head) || rest.length > 0) {
    throw new UsageError("squash-message takes a pull request's number and the full SHA of its head.", {
      code: "bad_value",
      remedy: 'For example: tenon squash-message 12 "$(git rev-parse HEAD)"',
    });
  }
  const terminal = scope.use(Terminal);
  const api = await repositories.open({ root: scope.use(Host).cwd, signal: terminal.signal });
  const { number, title } = await getPull(api, Number(typed.replace("#", "")));
  const { subject, body } = await squashMessage(api, { number, title, head: head.toLowerCase() }, randomHex(32));
  const message = `${subject}\n\n${body}\n`;
  terminal.stdout.write(terminal.kindOf("stdout") === "terminal" ? printable(message) : message);
}
