import { PALETTE_SIZE } from './chart';

const colors = [...Array(PALETTE_SIZE).keys(), 'good', 'bad', 'muted'];

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1a2029; --line: #e1e5ea;
  --c-muted: #56616f; --c-good: #126b40; --c-bad: #b3262c; --c-warn: #805400; --link: #1c5bbf;
  --c-0: #2a6fdb; --c-1: #dd7212; --c-2: #0f9487; --c-3: #9456d6;
  --c-4: #d5478f; --c-5: #7d8f12; --c-6: #2a9fd0; --c-7: #8f6244;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #101419; --card: #181e26; --ink: #e3e8ef; --line: #2b343f;
    --c-muted: #97a3b3; --c-good: #4cc38a; --c-bad: #ff7578; --c-warn: #e8b341; --link: #7cb1ff;
    --c-0: #66a3ff; --c-1: #f59e4b; --c-2: #35c7b8; --c-3: #bb8ff5;
    --c-4: #f27fb9; --c-5: #b5c74a; --c-6: #7ad4f7; --c-7: #c79c7d;
  }
}
${colors.map((color) => `.c-${color} { --tone: var(--c-${color}); }`).join('\n')}
.good { --tone: var(--c-good); } .bad { --tone: var(--c-bad); }
.warn { --tone: var(--c-warn); } .plain { --tone: var(--c-muted); }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 1560px; margin: 0 auto; padding: 28px 24px; }
h1 { margin: 0; font-size: 26px; line-height: 1.25; }
h2 { margin: 34px 0 10px; font-size: 19px; }
h3 { margin: 26px 0 8px; font-size: 16px; } h2 + h3 { margin-top: 0; }
h4 { margin: 18px 0 4px; font-size: 14px; } figure h4 { margin-top: 0; }
p { margin: 8px 0; } p, .entries small { max-width: 78em; }
a { color: var(--link); } nav a:not(:hover) { text-decoration: none; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
code, pre { font: 13px/1.5 ui-monospace, monospace; }
pre { margin: 8px 0; padding: 12px 14px; white-space: pre-wrap; }
pre.command { user-select: all; }
header { display: flex; flex-wrap: wrap; gap: 6px 24px; justify-content: space-between; align-items: baseline; }
nav { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 14px; }
.note, figcaption, footer, dt, thead th, small { color: var(--c-muted); font-size: 13px; }
footer { margin-top: 40px; }
figure, pre, .scroll, .facts, .point, .entries { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.verdict { margin: 16px 0 0; padding: 14px 18px; border-radius: 8px; border-left: 5px solid var(--tone); background: color-mix(in srgb, var(--tone) 10%, var(--card)); }
.verdict h2 { margin: 0; font-size: 22px; color: var(--tone); }
.verdict p, .verdict ul { margin: 4px 0 0; } .verdict ul { padding-left: 20px; }
.badge { padding: 1px 8px; border-radius: 10px; font-size: 12px; font-weight: 600; white-space: nowrap; color: var(--tone); background: color-mix(in srgb, var(--tone) 13%, transparent); }
* + .badge { margin-left: 6px; } h1 .badge { vertical-align: middle; }
.entries { margin: 0; padding: 0; list-style: none; font-size: 14px; }
.entries > li { padding: 8px 14px; } .entries > li + li { border-top: 1px solid var(--line); }
.check { display: flex; flex-wrap: wrap; gap: 2px 12px; align-items: baseline; } .subject { margin-left: auto; color: var(--c-muted); }
.check .badge { margin: 0; }
.cause { margin: 10px 0; padding-left: 12px; border-left: 3px solid var(--c-muted); }
.cause .scroll { width: fit-content; max-width: 100%; } .cause td { padding-left: 22px; }
details.behind > summary { color: var(--link); font-weight: 600; } .behind > .entries { margin-top: 8px; }
.request p { margin: 4px 0; }
.inline { display: flex; flex-wrap: wrap; gap: 0 18px; margin-top: 2px; } .inline dt, .inline dd { display: inline; } .inline dt { margin-right: 5px; }
.entries small, table small { display: block; }
.scroll { margin: 10px 0; overflow: auto; max-height: 1200px; scrollbar-color: var(--c-muted) var(--card); }
table { width: 100%; border-spacing: 0; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th:first-child, td:first-child { padding-left: 14px; } th:last-child, td:last-child { padding-right: 14px; }
th, td { padding: 6px 8px; text-align: right; vertical-align: baseline; white-space: nowrap; overflow-wrap: normal; }
th { position: sticky; background: var(--card); white-space: normal; }
thead th { top: 0; z-index: 1; font-weight: 600; vertical-align: bottom; }
tbody th { font-weight: 400; } tbody th, td { border-top: 1px solid var(--line); }
th:first-child { left: 0; text-align: left; border-right: 1px solid var(--line); } thead th:first-child { z-index: 2; }
thead span { white-space: nowrap; }
tbody th > * { display: inline-block; vertical-align: top; white-space: normal; width: max-content; max-width: min(30em, 36vw); overflow-wrap: anywhere; }
tbody th > .badge { margin: 0; } tbody th > small { display: block; }
tbody th:not(:has(*)) { min-width: min(11em, 30vw); overflow-wrap: anywhere; }
.w { text-align: left; }
.prose, .value, td small { display: block; white-space: normal; overflow-wrap: anywhere; min-width: 220px; } .value { min-width: min(110px, 20vw); }
tbody tr:hover { background: color-mix(in srgb, var(--c-0) 5%, transparent); }
.bar { display: inline-block; width: 120px; margin-right: 8px; } .bar i { display: block; height: 10px; border-radius: 2px; background: var(--tone); }
.interval { display: block; color: var(--tone); overflow: visible; }
dl, dd { margin: 0; }
.tiles { display: flex; flex-wrap: wrap; gap: 10px 24px; margin: 12px 0; }
 .tiles dd { font-size: 19px; font-weight: 600; }
.facts { margin: 10px 0; padding: 8px 14px; font-size: 14px; }
.facts div { display: grid; grid-template-columns: minmax(90px, 18%) 1fr; gap: 12px; padding: 2px 0; align-items: baseline; }
.figures { display: grid; gap: 12px; margin: 12px 0; grid-template-columns: repeat(auto-fit, minmax(min(100%, max(420px, 45%)), 1fr)); }
.figures.small { grid-template-columns: repeat(auto-fill, minmax(min(100%, 420px), 1fr)); }
figure { display: flex; flex-wrap: wrap; align-content: start; align-items: baseline; justify-content: space-between; gap: 0 16px; }
figure { margin: 0; padding: 12px 14px; min-width: 0; break-inside: avoid; }
.chart, figcaption { width: 100%; } .chart svg { display: block; --plot-background: var(--card); }
.chart { position: relative; }
.chart:focus-visible::after { content: "← → values   ↑ ↓ series"; position: absolute; right: 0; top: 100%; padding: 0 6px; white-space: pre; font-size: 12px; background: var(--link); color: var(--card); }
#reading { position: fixed; top: 0; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.chart { color: var(--c-muted); } .chart [aria-label="tip"] { color: var(--ink); }
figcaption { margin-top: 6px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 0 0 4px; padding: 0; list-style: none; font-size: 12.5px; }
.legend svg { width: 20px; height: 14px; margin-right: 4px; vertical-align: -2px; color: var(--tone); fill: currentColor; }
summary { cursor: pointer; } details { margin: 8px 0; }
details:not(.point, .behind) > summary { color: var(--c-muted); font-size: 14px; }
.point > summary { padding: 9px 14px; } .point > summary small { margin-left: 12px; }
.point > div { padding: 4px 16px 12px; border-top: 1px solid var(--line); }
@media (min-width: 600px) { tbody th > code:has(+ .badge) { min-width: 15em; } }
@media screen and (min-width: 1000px) { tbody th:has(.badge) { white-space: nowrap; } }
@media screen and (max-width: 600px) {
  .subject { margin: 0; width: 100%; } .entries > li { padding: 8px; }
  th, td { padding: 6px; } th:first-child { padding-left: 8px; } .cause td { padding-left: 6px; } th code { font-size: 12px; }
  main { padding: 16px 10px; } .point > div { padding: 4px 6px; } figure { padding: 10px 8px; }
  .point > summary small { display: block; margin: 0; }
}
@page { margin: 12mm; }
@media print {
  :root { --page: #fff; print-color-adjust: exact; }
  body, .entries, .facts, dt, code, pre, small, .note { font-size: 11px; } main { padding: 0; } nav, footer { display: none; }
  h2, h3, h4, summary { break-after: avoid; } tr, .request, .cause { break-inside: avoid; }
  .scroll { max-height: none; overflow: visible; }
  table, table * { font-size: min(11px, 100vw / var(--columns) / 5) !important; }
  th, td { position: static; padding: 3px .35em !important; white-space: normal; }
  tbody th > * { width: auto; } tbody th, tbody th:not(:has(*)), .prose, .value, td small { min-width: 7em; }
  .bar { width: 50px; } .interval { zoom: .7; }
  .point > div { padding: 4px 6px; }
  .figures, .figures.small { display: block; }
  figure { display: inline-flex; width: 49%; margin: 0 1% 6px 0; padding: 8px; vertical-align: top; } .large > :only-child { width: 99%; }
}
`;
