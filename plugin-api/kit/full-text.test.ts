import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { indexedText, matchExpression, passageOf, TOKENIZE } from "./full-text.ts";

function finds(text, query) {
  const db = new Sqlite(":memory:").exec(`CREATE VIRTUAL TABLE words USING fts5(text, ${TOKENIZE})`);
  db.prepare("INSERT INTO words VALUES (?)").run(indexedText(text));
  const expression = matchExpression(query);
  const found = expression && db.prepare("SELECT 1 FROM words WHERE words MATCH ?").get(expression);
  db.close();
  return Boolean(found);
}

test.each([
  ["The Parser failed", "parser FAILED", true],
  ["The Parser failed", "pars", false],
  ["The Parser failed", "parser passed", false],
  ["The Parser failed", '"parser failed"', true],
  ["The Parser failed", '"failed parser"', false],
  ["The Parser failed", '"failed parser', true],
  ["The Parser failed", "parser OR nothing", false],
  ["ＡＢＣ and ｶﾀｶﾅ", "abc タカ", true],
  ["東京都のデータベースを直す", "京都 ベース", true],
  ["東京都のデータベースを直す", "都京", false],
  ["数据库migration失败", "migration 失败", true],
  ["데이터베이스를 고침", "베이스", true],
  ["see src/kit/ids.ts:12", "kit/ids.ts", true],
  ["हिन्दी भाषा", "हिन्दी", true],
  ["Café ÉCOLE", "cafe école", true],
])("in %s, %s is found: %s", (text, query, expected) => {
  expect(finds(text, query)).toBe(expected);
});

test("no query is a syntax error, and ASCII with a word finds itself", () => {
  const pieces = fc.constantFrom('"', "*", "(", ":", "^", "-", " NEAR ", " AND ", "\0", "\\", " ", "a", "1");
  const query = fc.array(pieces).map((parts) => parts.join(""));
  fc.assert(
    fc.property(query, fc.string({ unit: "binary" }), (ascii, any) => {
      expect(finds(ascii, ascii)).toBe(/[a-z\d]/i.test(ascii));
      expect(() => [finds("text", any), passageOf(any, any)]).not.toThrow();
    }),
    { seed: 1 },
  );
});

test("a passage is around the whole word, not around a longer one", () => {
  const text = `concatenate ${"x ".repeat(200)}the Cat sat ${"y ".repeat(200)}`;
  expect(passageOf(text, "cat", 30)).toMatch(/^….*the Cat sat.*…$/);
});
