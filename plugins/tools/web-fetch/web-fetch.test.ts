import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { Http, Resolver } from "tenon/plugin-api/http";
import { pageOf } from "tenon/plugin-api/kit/pages";
import { contactOf } from "tenon/plugin-api/kit/routes";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { redirect, startSite } from "../../../fixtures/site.ts";

const allow = (...rules) => rules.flatMap((rule) => ["--allow", rule]);

/** Names resolve as `names` says, and a request for anything but this machine fails the test before it is sent. */
async function boot(args = allow("net(127.0.0.1)"), names = {}) {
  const app = await bootFixture({ args: ["--tools", "+web_fetch", ...args] });
  const [{ scope }, http, lookups] = [await app.session(), await app.scope.load(Http), []];
  scope.provide(Resolver, {
    async lookup(host) {
      lookups.push(host);
      return names[host].map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
    },
  });
  scope.provide(Http, {
    request(request) {
      const targets = request.addresses?.map(({ address }) => address) ?? [new URL(request.url).hostname];
      if (targets.join() === "127.0.0.1") return http.request(request);
      expect.soft(targets).toEqual(["127.0.0.1"]);
      throw new Error("Not sent.");
    },
  });
  return { ...app, lookups, fetch: (url, rest = {}) => app.call("web_fetch", { url, ...rest }) };
}

test("a page comes as Markdown, with absolute links and without scripts", async () => {
  const site = await startSite({
    "/docs/a": `<title>Guide</title><script>evil()</script><nav>Menu</nav><h1>Hi</h1><a href="b">next</a>
      <pre class="language-js">a_b * 2\n  c</pre><table><thead><tr><th>x<th>y<tbody><tr><td>1|2<td></table>`,
  });
  const { text } = await (await boot()).fetch(`${site.origin}/docs/a`);
  expect(text.split("\n\n")).toEqual([
    `${site.origin}/docs/a`,
    "Title: Guide",
    "# Hi",
    `[next](${site.origin}/docs/b)`,
    "```js\na_b * 2\n  c\n```",
    "| x | y |\n| --- | --- |\n| 1\\|2 |  |",
  ]);
});

test("the parts of a long page are one download, and make the whole", async () => {
  const whole = Array.from({ length: 5000 }, (_, line) => `行 ${line}`).join("\n");
  const site = await startSite({
    "/": (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(whole)),
  });
  const app = await boot();
  let [read, offset] = ["", 0];
  for (let more = true; more;) {
    const [part, next] = (await app.fetch(site.origin, { offset })).text.split(/\n\[Characters .* offset (\d+)\.\]$/);
    [read, offset, more] = [read + part, Number(next), next !== undefined];
  }
  expect(read).toBe(`${site.origin}/\n\n${whole}`);
  expect(site.seen).toHaveLength(1);
});

test("a part never splits a character or passes the executor's limits", () => {
  const texts = fc.tuple(fc.string({ unit: fc.constantFrom("a", "\n", "😀", "é"), minLength: 1 }), fc.nat(20_000));
  const holds = ([piece, times]) => {
    const page = pageOf(piece.repeat(times));
    expect([page.isWellFormed(), Buffer.byteLength(page) < 50_000, page.split("\n").length < 2000]).not.toContain(
      false,
    );
  };
  fc.assert(fc.property(texts, holds), { seed: 8 });
});

test("encodings are honoured, and what cannot be read says why", async () => {
  const site = await startSite({
    "/sjis": Buffer.concat([Buffer.from("<meta charset=shift_jis>"), Buffer.from([0x93, 0xfa, 0x96, 0x7b])]),
    "/zip": (response) => response.writeHead(200, { "content-type": "application/zip" }).end("PK\0\0"),
    "/bomb": (response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(11 << 20))),
    "/loop": redirect("/loop"),
    "/file": redirect("file:///notes.txt"),
  });
  const app = await boot();
  expect((await app.fetch(`${site.origin}/sjis`)).text).toContain("日本");
  const errors = {
    zip: "application/zip, not text",
    bomb: "over 10 MB",
    loop: "more than 10 times",
    file: "not an http",
    gone: "answered 404",
  };
  for (const [path, error] of Object.entries(errors))
    expect(await app.fetch(`${site.origin}/${path}`)).toMatchObject({
      isError: true,
      text: expect.stringContaining(error),
    });
});

test("a redirect's host is judged before it is looked up", async () => {
  const site = await startSite({ "/": redirect("http://other.test/") });
  const app = await boot();
  expect((await app.fetch(site.origin)).text).toContain("Did not connect to other.test");
  expect(app.lookups).toEqual([]);
});

test("no rule for all hosts covers a name that leads to a private address, after a redirect either", async () => {
  const site = await startSite({ "/": redirect("http://lan.test/") });
  const names = { "lan.test": ["10.1.2.3"], "mixed.test": ["127.0.0.1", "::ffff:192.168.7.7"] };
  const app = await boot(allow("net", "net(*)", "web_fetch", "net(127.0.0.1)"), names);
  expect((await app.fetch(site.origin)).text).toContain("10.1.2.3, on a private network, where lan.test leads");
  expect((await app.fetch("http://mixed.test/")).text).toContain("Did not connect to ::ffff:192.168.7.7");
});

test("--yes does not answer for a link-local address", async () => {
  const app = await boot(["--yes"], { "near.test": ["169.254.7.7"] });
  expect((await app.fetch("http://near.test/")).text).toContain("Did not connect to 169.254.7.7");
});

test("the address that was judged is the one that is used", async () => {
  const site = await startSite({ "/": "Hello" });
  const app = await boot(allow("net(app.test)", "net(127.0.0.1)"), { "app.test": ["127.0.0.1"] });
  expect((await app.fetch(`http://app.test:${site.port}/`)).text).toContain("Hello");
  expect([app.lookups, site.seen[0].headers.host]).toEqual([["app.test"], `app.test:${site.port}`]);
});

test.each([
  ["0x7f.1", "loopback"],
  ["localhost.", "loopback"],
  ["[::ffff:172.16.0.1]", "private"],
  ["[64:ff9b::10.0.0.1]", "private"],
  ["[fe80::1]", "link-local"],
  ["printer.local", "private"],
  ["172.32.0.1", undefined],
  ["example.com", undefined],
])("%s is %s", (host, reach) => {
  expect(contactOf(new URL(`http://${host}/`)).reach).toBe(reach);
});
