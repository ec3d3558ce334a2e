import { Html } from './html';

/** The style sheet of every report. It names system fonts only, so a page fetches nothing. */
export const STYLE = new Html(`
:root { --ink: #1c2430; --muted: #5b6675; --line: #dfe3e9; --paper: #f5f6f8; --accent: #2457c5;
  --bad: #c2362b; --thumbnail: 72px; color-scheme: light; }
* { box-sizing: border-box; }
body { margin: 0; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif; }
body > header { background: #16213a; color: #fff; }
body > header > div, main, body > footer { max-width: 1360px; margin: 0 auto; padding: 20px 24px; }
body > header p { margin: 2px 0 0; color: #c3cde0; }
body > footer { padding-top: 0; color: var(--muted); font-size: 13px; }
h1, h2, h3, p, figcaption { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 0 0 8px; font-size: 19px; }
h3 { margin: 22px 0 6px; font-size: 16px; }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
code { font: 13px ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace; }
section { margin-bottom: 18px; padding: 18px 22px; background: #fff;
  border: 1px solid var(--line); border-radius: 10px; }
summary { cursor: pointer; }
summary h2 { display: inline; margin-right: 10px; }
.note { margin: 0 0 10px; color: var(--muted); font-size: 13.5px; font-weight: 400; }
.warning { margin: 8px 0; overflow-wrap: anywhere; padding: 8px 12px; background: #fff6e0; border-left: 3px solid #d99a00; }
.scroll { overflow-x: auto; }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 7px 10px; border-bottom: 1px solid var(--line); text-align: left; }
th { color: var(--muted); font-size: 12.5px; font-weight: 600; vertical-align: bottom; }
tbody tr:last-child td { border-bottom: 0; }
.compact th { white-space: normal; }
.compact td { padding-block: 2px; border: 0; }
.shaded { display: block; padding: 2px 8px; border-radius: 3px; }
.flags { display: block; min-width: 200px; color: var(--muted); font-size: 12px; }
.flags span { white-space: nowrap; }
.number { text-align: right; white-space: nowrap; }
.name { display: block; min-width: 90px; max-width: 220px; font-weight: 600; overflow-wrap: anywhere; }
.bar { display: block; min-width: 80px; height: 8px; margin: 4px 0; overflow: hidden;
  background: #e7ebf1; border-radius: 4px; }
.bar > span { display: block; height: 100%; background: var(--accent); }

figure { margin: 0; }
.columns { display: flex; flex-wrap: wrap; gap: 16px 32px; align-items: flex-start; }
.columns > * { flex: 1 1 340px; min-width: 0; }
.columns > .natural { flex: 0 1 auto; }
.columns > .chart { flex-basis: 480px; }
.chart { max-width: 640px; }
.chart figcaption { font-weight: 600; }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; margin: 4px 0; padding: 0;
  font-size: 13px; list-style: none; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 3px; }
.ramp { display: inline-block; width: 120px; height: 10px; margin: 0 6px; border: 1px solid var(--line); }
.mix-ups { max-width: 640px; }
.mix-ups td { padding-block: 4px; }
.mix-ups .name { font-weight: 400; }
.matrix.huge svg { max-width: none; }

.gallery td { padding: 8px; vertical-align: top; }
.gallery th { padding: 7px 8px; }
.gallery td:first-child { min-width: 150px; }
.thumbnails { display: flex; gap: 4px; }
.thumbnails figure { width: var(--thumbnail); flex: none; }
.thumbnails img, .thumbnails .missing { display: block; width: var(--thumbnail);
  height: var(--thumbnail); object-fit: cover;
  background: #e7ebf1; border-radius: 4px; }
.votes-samples img { width: 96px; object-fit: contain; background: none; }
.thumbnails figcaption { overflow: hidden; color: var(--bad); font-size: 11.5px;
  text-overflow: ellipsis; white-space: nowrap; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 340px), 1fr)); gap: 14px; }
.card { padding: 12px; border: 1px solid var(--line); border-radius: 8px; font-size: 13.5px; }
.card h3 { margin: 0; }
.card .note { margin: 4px 0 0; font-size: 12px; }
.card table td { padding: 2px 6px 2px 0; border: 0; }
.card .name { font-weight: 400; }
.views { display: flex; gap: 6px; margin: 6px 0; }
.views figure { flex: 1 1 0; min-width: 0; }
.views img { display: block; width: 100%; height: 130px; object-fit: contain; background: var(--paper);
  border-radius: 4px; }
.views figcaption { color: var(--muted); font-size: 12px; }
.tiles { display: flex; flex-wrap: wrap; gap: 8px; margin: 6px 0; }
.tile { flex: none; width: 150px; font-size: 13px; }
.tile img, .tile .missing { display: block; width: 150px; height: 130px; object-fit: contain;
  background: var(--paper); border-radius: 4px; }
.tile .note { display: block; margin: 0; overflow: hidden; font-size: 12px; text-overflow: ellipsis;
  white-space: nowrap; }
.match { display: flex; gap: 14px; align-items: flex-start; }
.match .tiles { margin: 0; padding-left: 14px; border-left: 1px solid var(--line); }
.suspect { display: flex; gap: 14px; margin: 6px 0; }
.suspect > div figcaption { margin-bottom: 4px; color: var(--muted); font-size: 12px; }
.wrong { color: var(--bad); }
@media (max-width: 1359px) {
  :root { --thumbnail: 62px; }
  th, td { padding-inline: 6px; }
  .gallery th, .gallery td { padding-inline: 5px; }
}
@media (min-width: 1360px) {
  .gallery .scroll { overflow: visible; }
  .gallery th { position: sticky; top: 0; background: #fff; }
}
@media (max-width: 700px) { body > header > div, main, section { padding: 12px; } }
`);
