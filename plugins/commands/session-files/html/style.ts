export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#fff, #15171c);
  --card: light-dark(#f5f6f8, #1d2027);
  --line: light-dark(#dde0e5, #30343e);
  --text: light-dark(#1d2129, #dde1e8);
  --muted: light-dark(#616a78, #939cab);
  --accent: light-dark(#9a5410, #e8ae6b);
  --red: light-dark(#b3261e, #f58d85);
  --green: light-dark(#19712f, #84d191);
  --blue: light-dark(#1557b0, #85b6f5);
  --purple: light-dark(#7a3db8, #c7a2f0);
}
* { box-sizing: border-box; }
body { margin: 0; display: flex; background: var(--page); color: var(--text); font: 15px/1.55 system-ui, sans-serif; }
nav { flex: 0 0 17rem; position: sticky; top: 0; height: 100vh; overflow: auto; padding: 1.5rem .75rem; background: var(--card); }
nav a { display: block; padding: .25rem .5rem; font-size: 13px; color: inherit; text-decoration: none; }
nav a, summary { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
nav a:hover { color: var(--accent); }
nav .side { color: var(--muted); border-left: 2px solid var(--line); }
main { flex: 1; min-width: 0; max-width: 56rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; margin-bottom: 0; }
h2, h3 { font-size: 1.1rem; }
a { color: var(--blue); }
img { max-width: 100%; }
mark { padding: 0 .4em; border-radius: 4px; background: var(--accent); color: var(--page); font-size: 12px; }
code, .call > summary { font: 13px/1.5 ui-monospace, monospace; }
:not(pre) > code { padding: .1em .3em; border-radius: 4px; background: var(--card); }
pre { margin: .5rem 0; padding: .6rem .8rem; max-height: 36rem; overflow: auto; border-radius: 6px; background: var(--card); }
table { border-collapse: collapse; }
th, td { padding: .25rem .7rem; border: 1px solid var(--line); }
blockquote { margin: 0; padding-left: 1rem; border-left: 3px solid var(--line); color: var(--muted); }
summary { cursor: pointer; color: var(--muted); }
summary b { color: var(--text); }
.note, time, .aside > summary { color: var(--muted); font-size: 13px; }
.prompt { margin: 1.5rem 0 1rem; padding: .6rem 1rem; border-left: 3px solid var(--accent); background: var(--card); }
.prompt div { white-space: pre-wrap; }
.prompt time { float: right; margin-left: 1rem; }
.call, .aside { margin: .3rem 0; }
.failed > summary i, .problem { color: var(--red); }
.branch { margin: 1rem 0; padding: .4rem .9rem; border: 1px dashed var(--line); border-radius: 6px; }
.diff code { display: grid; min-width: max-content; }
.added { background: color-mix(in srgb, var(--green) 18%, transparent); }
.removed { background: color-mix(in srgb, var(--red) 18%, transparent); }
.hunk, .hljs-comment, .hljs-meta { color: var(--muted); }
.hljs-keyword, .hljs-tag, .hljs-name { color: var(--purple); }
.hljs-string, .hljs-regexp, .hljs-addition { color: var(--green); }
.hljs-number, .hljs-literal, .hljs-type, .hljs-built_in { color: var(--accent); }
.hljs-title, .hljs-attr, .hljs-section { color: var(--blue); }
.hljs-deletion { color: var(--red); }
@media (max-width: 50rem), print { nav { display: none; } }
`;
