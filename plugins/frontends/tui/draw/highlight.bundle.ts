import hljs from "highlight.js/lib/common";
import type { ThemeRole } from "tenon/plugin-api/themes";
import type { Palette } from "./palette.ts";

const SCOPES: [ThemeRole, string][] = [
  ["syntaxComment", "comment quote meta"],
  ["syntaxKeyword", "keyword doctag name selector-tag"],
  ["syntaxFunction", "title section selector-id selector-class"],
  ["syntaxVariable", "variable template-variable attr attribute"],
  ["syntaxString", "string regexp link"],
  ["syntaxNumber", "number literal symbol bullet"],
  ["syntaxType", "type built_in"],
  ["toolDiffAdded", "addition"],
  ["toolDiffRemoved", "deletion"],
  ["text", "subst"],
];
const ROLES = new Map(SCOPES.flatMap(([role, scopes]) => scopes.split(" ").map((scope) => [scope, role] as const)));
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** highlight.js writes only spans and five entities, which are turned into styles here. */
export function highlight(code: string, language: string, paint: Palette): string {
  if (!hljs.getLanguage(language)) return code;
  const open: (ThemeRole | undefined)[] = [];
  const { value } = hljs.highlight(code, { language, ignoreIllegals: true });
  return value.replace(
    /<span class="(?:hljs-)?([^ "]*)[^>]*>|<\/span>|([^<]+)/g,
    (_, scope?: string, html?: string) => {
      if (html !== undefined)
        return paint[open.at(-1) ?? "text"](html.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity));
      if (scope === undefined) open.pop();
      else open.push(ROLES.get(scope) ?? open.at(-1));
      return "";
    },
  );
}
