import { spawnSync } from "node:child_process";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Project } from "../../../../fixtures/project.ts";
import { unanswered } from "../concern.ts";
import { realOrPlanned } from "../places.ts";
import { parseRule } from "../rules.ts";
import { judgeCommand } from "./judge-command.ts";

function judgeIn(project, { allow = [], deny = [], ...options } = {}) {
  const rules = { allow: allow.map(parseRule), deny: deny.map(parseRule), ask: [] };
  const policy = { mode: "ask", assumeYes: false, yolo: false, rules, ...options };
  const { cwd, home: state, env } = project;
  const places = {
    cwd,
    root: cwd,
    roots: [cwd],
    state,
    userHome: env.HOME,
    real: realOrPlanned,
    protectedPaths: () => [],
    readablePaths: () => [],
  };
  return (command) => {
    const concerns = judgeCommand(
      { command, shell: "bash", confined: false },
      { tool: "bash", policy, places },
      policy.yolo,
    );
    const levels = unanswered(concerns, policy).map(({ level }) => level);
    return levels.includes("denied") ? "denied" : levels.length > 0 ? "asks" : "runs";
  };
}

const lines = (text) =>
  text.raw[0]
    .trim()
    .split(/\n */)
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§", "$"));

test.each([
  [
    "read-only commands",
    {},
    "runs",
    lines`
    ls -la && cat f | head -5 2>/dev/null
    git status; git log --oneline -3 2>&1; git diff HEAD~1 -- src
    cd src && grep -n "a b" *.ts
    grep -rn /api/ src
    rg foo
    grep .env .gitignore
    sed -n '1,20p' f
    find . -name '*.ts' -type f | sort | uniq -c
    LC_ALL=C timeout 5 /bin/ls; echo $?
    sh -c 'wc -l <f'
    [ -f f ] && echo .env`,
  ],
  [
    "commands that only look read-only",
    {},
    "asks",
    lines`
    find . -delete
    find . -exec touch {} +
    sed -i s/a/b/ f
    sed -n 'w x' f
    sed 's/a/b/e' f
    sort -o x f
    sort -ro x f
    sort --out=x f
    uniq f x
    git -c core.pager=x log
    git diff --output=x
    git branch x
    cd src && git status
    rg --pre x foo
    date -s 1
    ./ls
    PATH=. ls
    for PATH in .; do ls; done
    printf -v PATH .
    ls() { ls; }
    echo $KEY
    cat <<<$KEY
    echo $((x))
    ls > x
    cat <$x
    cat ../outside/f
    cat out/f
    cat out/../outside/f
    cat o*/f
    cd .. && cat outside/f
    cd; ls
    ls ~
    find -- ../outside
    grep -r KEY .
    grep -r -A 3 KEY`,
  ],
  [
    "with git allowed",
    { allow: ["bash(git *)"] },
    "asks",
    lines`
    git log && touch x
    git log; touch x
    git log⏎touch x
    git log $(touch x)
    git log ´touch x´
    git log <(touch x)
    git log > x
    git log 'open
    git log &&
    git -c alias.x='!touch x' x
    git some-alias
    git rebase -x 'touch x'
    git config core.fsmonitor x
    GIT_EXTERNAL_DIFF=x git diff
    sudo git log
    ./git log
    'git /../x' log
    gitk`,
  ],
  [
    "what rules allow",
    { allow: ["bash(git *)", "bash(grep *)", "bash(head)", "bash:verify", "bash(a * b * c)"] },
    "runs",
    lines`
    grep a f | head
    git add -A && git commit -m "$(echo a; echo b)"
    git -c user.name=x commit
    CI=1 npm test -- a; cargo build
    a 1 b 2 b 3 c`,
  ],
  ["with all of bash allowed", { allow: ["bash"] }, "asks", ["$x", "if", "echo ls | sh", "cat .env"]],
  [
    "under --yes",
    { assumeYes: true },
    "asks",
    lines`
    cat .env
    cat .E*  .e*
    cp .env x
    node --env-file=.env a.js
    cd src; base64 ../.env
    echo x >> .git/hooks/pre-commit
    cp f .tenon/settings.json
    cat "$HOME/.npmrc"
    cat ../home/auth.json`,
  ],
  [
    "with rm denied",
    { yolo: true, deny: ["bash(rm *)", "bash(git push *)"] },
    "denied",
    lines`
    ls; rm x
    A=1 rm x
    xargs rm
    sh -c 'rm x'
    bash -euo pipefail -c "ls | /bin/rm x"
    \rm x
    'r'"m"
    $'\x72m' x
    sudo -u a env A=1 nice -n 1 timeout 1 rm x
    find . -exec rm {} \;
    eval rm x
    trap 'rm x' EXIT
    echo §{a:-$(rm x)}
    cat <<E⏎$(rm x)⏎E
    git -c alias.x='!rm x' x
    git -c alias.x=push x
    git -C . push`,
  ],
  [
    "what might be denied",
    { yolo: true, deny: ["bash(rm -rf *)"] },
    "asks",
    lines`
    $x -rf a
    r{m,} -rf a
    /bin/r? -rf a
    rm $x a
    xargs rm
    echo rm -rf a | sh
    eval "$x"
    env -S 'rm -rf a'
    x='a[$(rm -rf a)]'; echo $((x))
    echo 'open`,
  ],
  [
    "what is not denied",
    { yolo: true, deny: ["bash(rm -rf *)", "bash(git push *)"] },
    "runs",
    lines`
    rm a; rmdir "$x"; echo rm -rf a
    git commit -m "$x"
    cat >x <<'E'⏎rm -rf a⏎E
    for i in 1 2; do echo $((i + 1)); done
    bash build.sh`,
  ],
])("%s", (_, options, verdict, commands) => {
  const project = new Project({
    f: "",
    "src/a.ts": "",
    ".env": "",
    "../outside/f": "",
    "../home/auth.json": {},
    "../user/.npmrc": "",
  });
  symlinkSync("../outside", project.path("out"));
  const judge = judgeIn(project, options);
  expect(commands.filter((command) => judge(command) !== verdict)).toEqual([]);
});

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const NAMES = [
  "zap",
  "'zap'",
  'z"a"p',
  "\\zap",
  "za\\\np",
  "$'\\x7aap'",
  "bin/zap",
  "bin/z?p",
  "{zap,a}",
  "$Z",
  "$(echo zap)",
  "ok",
  "ok",
  "ok",
  "ok",
  "ok zap",
];
const PREFIXES = [
  "A=1",
  "env",
  "env -u B A=1",
  "command",
  "time",
  "nice -n 1",
  "timeout 9",
  "xargs",
  "xargs -n 1",
  "exec",
  "eval",
  "!",
  "2>&1",
  "nohup",
];
const FORMS = [
  ...["; ", " && ", " || ", " | ", "\n", " & wait; ", " #\n"].map((joint) => (a, b) => a + joint + b),
  (a) => `( ${a} )`,
  (a) => `{ ${a}; }`,
  (a) => `ok "$( ${a} )"`,
  (a) => `v=$( ${a} )`,
  (a) => `ok \`${a.replace(/[\\`$]/g, "\\$&")}\``,
  (a) => `cat <( ${a} )`,
  (a) => `ok \${u:-$( ${a} )}`,
  (a) => `ok $(( $( ${a} ) + 1 ))`,
  (a) => `cat <<E${a.length}\n$( ${a} )\nE${a.length}\nok`,
  (a) => `[[ -n $( ${a} ) ]]`,
  (a) => `sh -c ${quoted(a)}`,
  (a) => `eval ${quoted(a)}`,
  (a) => `echo ${quoted(a)} | bash`,
  (a) => `trap ${quoted(a)} EXIT`,
  (a) => `find bin/ok -exec bash -c ${quoted(a)} \\;`,
  (a) => `git -c alias.x=${quoted(`!${a}`)} x`,
  (a) => `f${a.length}() { ${a}; }; f${a.length}`,
  (a) => `for i in 1; do ${a}; done`,
  (a, b) => `if ${a}; then ${b}; fi`,
  (a) => `case a in a) ${a};; esac`,
];
const simple = fc
  .tuple(fc.array(fc.constantFrom(...PREFIXES), { maxLength: 2 }), fc.constantFrom(...NAMES))
  .map(([before, name]) => [...before, name, "x"].join(" "));
const compound = (depth) =>
  depth === 0
    ? simple
    : fc.oneof(
        simple,
        ...Array(3).fill(
          fc
            .tuple(fc.constantFrom(...FORMS), compound(depth - 1), simple, fc.boolean())
            .map(([form, a, b, swap]) => (swap ? form(b, a) : form(a, b))),
        ),
      );

test("a command in which bash really runs a denied program is never allowed", () => {
  const project = new Project({ "bin/zap": '#!/bin/sh\n: >"$MARK"\n', "bin/ok": "#!/bin/sh\n" });
  for (const name of ["zap", "ok"]) chmodSync(project.path(`bin/${name}`), 0o755);
  const env = { ...project.env, PATH: `${project.path("bin")}:/usr/bin:/bin`, MARK: project.path("ran"), Z: "zap" };
  const judges = [
    { yolo: true, deny: ["bash(zap *)"] },
    { assumeYes: true, deny: ["bash(zap *)"] },
    { allow: ["bash(ok *)", "bash(git *)"] },
  ].map((options) => judgeIn(project, options));
  const seen = { ran: 0, allowed: 0 };
  fc.assert(
    fc.property(compound(3), (command) => {
      rmSync(env.MARK, { force: true });
      spawnSync("bash", ["-c", command], { cwd: project.cwd, env, stdio: ["ignore", "pipe", "pipe"] });
      const [ran, allowed] = [project.exists("ran"), judges.some((judge) => judge(command) === "runs")];
      seen.ran += Number(ran);
      seen.allowed += Number(allowed);
      expect(ran && allowed).toBe(false);
    }),
    { seed: 4, numRuns: 400 },
  );
  expect(Math.min(seen.ran, seen.allowed)).toBeGreaterThan(40);
}, 60_000);

test("what bash cannot parse asks, even with all of bash allowed", () => {
  const judge = judgeIn(new Project(), { allow: ["bash"] });
  let broken = 0;
  fc.assert(
    fc.property(
      compound(2),
      fc.nat(),
      fc.constantFrom("'", '"', "(", ")", "`", "$(", " && ;", " | |"),
      (whole, at, slip) => {
        const command = whole.slice(0, at % whole.length) + slip + whole.slice(at % whole.length);
        if (spawnSync("bash", ["-n", "-c", command], { env: { PATH: "/usr/bin:/bin" } }).status === 0) return;
        broken++;
        expect(judge(command)).toBe("asks");
      },
    ),
    { seed: 4, numRuns: 300 },
  );
  expect(broken).toBeGreaterThan(100);
}, 60_000);
