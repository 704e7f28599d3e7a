// The Fruit, Net and Cover views: one pass along the row, its pictures, the weeks, and every row.

import { Gallery } from "./findings.js";
import { address, link, useJson } from "./hooks.js";
import { Mosaic } from "./mosaic.js";
import { Card, Choice, Legend, NothingStored, Stored, Tile } from "./parts.js";
import { ChosenPass, Gaps, Notes, PassHeading } from "./pass.js";
import { CountsAlong, CountsByWeek, MeansByWeek, ValuesAlong, shade, stretchesOf } from "./task-charts.js";
import { html, useContext, useMemo, useState } from "./vendor/htm-preact.js";
import { TASKS, amount, brief, number, rowName, titled, weekIndex, weekName, wordName, wordsOf } from "./words.js";

const REST_MS = 2000; // a pass of fruit is a megabyte
const TILES = 4;

export const taskView =
  (task) =>
  ({ query, places }) =>
    places.latest
      ? html`<${ChosenPass} task=${task} View=${Pass} restMs=${REST_MS} ...${{ query, places }} />`
      : html`<${NothingStored} icon=${task} title="No pass has measured this yet">
        Choose “${places.title}” when you start one.<//>`;

/** What is told of a pass, or of a row's week: each has a name, a unit, decimals, and a value `of` some totals. */
function figures(task, measures) {
  const { counted, only, perMetre, share } = TASKS[task];
  const perM = ({ per_m }) => per_m && Object.values(per_m).reduce((a, b) => a + b, 0);
  const percent = ({ count, counts }) => (count ? (100 * (counts[share] ?? 0)) / count : null);
  return [
    { name: counted, unit: "", digits: 0, of: (totals) => (only ? (totals.counts[only] ?? 0) : totals.count) },
    perMetre && { name: `${counted} per metre`, unit: "", digits: 1, of: perM },
    share && { name: wordName(share), unit: "%", digits: 0, of: percent },
    ...measures.map((measure) => ({ ...measure, mean: true, of: ({ means }) => means[measure.key] })),
  ].filter(Boolean);
}

/** Such as "+3.5"; null without both. */
function change({ of, digits }, now, before) {
  if (!now || !before || of(now) == null || of(before) == null) return null;
  const step = Number((of(now) - of(before)).toFixed(digits));
  return (step > 0 ? "+" : step < 0 ? "−" : "±") + number(Math.abs(step), digits);
}

function Pass({ task, pass, places }) {
  const { revision } = useContext(Stored);
  const { data: season } = useJson(address(`api/${task}/weeks`, { greenhouse: pass.greenhouse }), revision, REST_MS);
  const [[key, stretch], choose] = useState([null, null]);
  const row = useMemo(() => stretchesOf(pass.records), [pass]);
  const measured = places.measures.filter((one) => one.key in pass.totals.means);
  const inMillimetres = ({ name }) => measured.some((other) => other.name === name && other.unit !== "px");
  const measures = measured.filter((one) => one.unit !== "px" || !inMillimetres(one));
  const charted = measures.find((one) => one.key === TASKS[task].charted);
  const choices = measures.filter((one) => one !== charted);
  const measure = choices.find((one) => one.key === key) ?? choices[0];
  const words = wordsOf(task, [pass.totals]);
  const { counted, only, hint } = TASKS[task];
  const onChoose = (ends) => choose([key, ends]);
  const along = { row, gaps: pass.gaps, chosen: stretch, onChoose };
  const picker =
    choices.length > 1 &&
    html`<${Choice} label="Measure" value=${measure.key}
      options=${choices.map((one) => [one.key, titled(one)])} onChange=${(key) => choose([key, stretch])} />`;
  const tile = ({ name, unit, digits, mean, of }, index) => html`
    <${Tile} label=${mean ? html`${name} <em>average</em>` : name}
      value=${number(of(pass.totals), digits)} unit=${unit}>
      ${index === 0 && pass.totals.length_m && `Along ${amount(pass.totals.length_m, 1, "m")}`}<//>`;
  return html`
    <${PassHeading} ...${{ task, pass, places }} />
    <${Card} kind="tiles">${figures(task, measures).slice(0, TILES).map(tile)}<//>
    ${
      row &&
      html`
      <${Card} title="Along the row" hint=${`Choose a stretch to see its pictures. ${hint ?? ""}`}
        tools=${html`<div class="pickers">${picker}</div>`}>
        ${
          !only &&
          html`
          <h3>${counted} in each ${row.length === 1 ? "metre" : `${brief(row.length)} m`}</h3>
          <${CountsAlong} task=${task} words=${words} ...${along} />
          <${Legend} items=${words.map((word) => [shade(task, word), wordName(word)])} />`
        }
        ${[charted, measure].map(
          (one) =>
            one &&
            html`<h3>${titled(one)}</h3>
          <${ValuesAlong} measure=${one} ...${along} />`,
        )}
        ${pass.gaps.length > 0 && html`<${Gaps} gaps=${pass.gaps} />`}
      <//>`
    }
    ${!row && pass.gaps.length > 0 && html`<${Card}><${Gaps} gaps=${pass.gaps} /><//>`}
    ${
      pass.strips.length > 0 &&
      html`<${Mosaic} pass=${{ ...pass, heads: [] }} height=${220} title="The row"
        atM=${stretch ? (stretch[0] + stretch[1]) / 2 : null} />`
    }
    <${Gallery} ...${{ task, pass, measures, measure, stretch }} onWholeRow=${() => onChoose(null)} />
    ${season?.weeks.length > 0 && html`<${Weeks} ...${{ task, pass, season, charted, measure, picker }} />`}
    ${season?.weeks.length > 0 && html`<${Rows} ...${{ task, pass, season }} told=${figures(task, measures)} />`}
    <${Notes} summary=${pass.summary} />`;
}

function Weeks({ task, pass, season, charted, measure, picker }) {
  const [everyRow, setEveryRow] = useState(false);
  const own = season.rows.find(({ row }) => row === pass.row)?.weeks;
  const weeks = (!everyRow && own) || season.weeks;
  const { counted, only, perMetre } = TASKS[task];
  const words = wordsOf(task, weeks);
  const rates = perMetre && weeks.some(({ per_m }) => per_m);
  const scope =
    own &&
    season.rows.length > 1 &&
    html`<div class="switch">
      <button aria-pressed=${!everyRow} onClick=${() => setEveryRow(false)}>${rowName(pass.row)}</button>
      <button aria-pressed=${everyRow} onClick=${() => setEveryRow(true)}>All rows</button></div>`;
  const hint = weeks.length > 1 ? "Both sides together." : "A trend appears from the second week.";
  return html`
    <${Card} title="Week by week" hint=${hint} tools=${html`<div class="pickers">${scope}${picker}</div>`}>
      <div class="split ${(!only || charted) && measure ? "crop" : ""}">
        ${
          !only &&
          html`<div class="stack">
            <h3>${counted}${rates && " per metre"}</h3>
            <${CountsByWeek} task=${task} words=${words} weeks=${weeks} of=${rates ? "per_m" : "counts"} />
            <${Legend} items=${words.map((word) => [shade(task, word), wordName(word)])} /></div>`
        }
        ${[charted, measure].filter(Boolean).map(
          (one) => html`<div class="stack">
            <h3>${titled(one)}, average</h3><${MeansByWeek} measure=${one} weeks=${weeks} now=${pass.week} /></div>`,
        )}
      </div>
    <//>`;
}

function Rows({ task, pass, season, told }) {
  const shown = [{ name: "Scanned", unit: "m", digits: 1, of: ({ length_m }) => length_m }, ...told];
  const ago = (weeks, number) => weeks.find(({ week }) => weekIndex(week) === weekIndex(pass.week) - number);
  const cells = (weeks) =>
    shown.map((figure) => {
      const now = ago(weeks, 0);
      return html`<td class="n"><b>${number(now && figure.of(now), figure.digits)}</b>
        <small>${change(figure, now, ago(weeks, 1))}</small></td>`;
    });
  const line = ({ row, weeks }) => html`
    <tr key=${row} aria-selected=${row === pass.row}>
      <th><a href=${link(task, { greenhouse: pass.greenhouse, row })} onClick=${() => scrollTo(0, 0)}>
        ${rowName(row)}</a></th>${cells(weeks)}</tr>`;
  return html`
    <${Card} title="Rows in ${weekName(pass.week).toLowerCase()}"
      hint="Both sides together, with the change since the week before. Sizes are averages.">
      <div class="scroll tall">
        <table class="rows">
          <thead><tr><th>Row</th>
            ${shown.map((figure) => html`<th class="n">${titled(figure)}</th>`)}</tr></thead>
          <tbody>
            ${season.rows.length > 1 && html`<tr><th>All rows</th>${cells(season.weeks)}</tr>`}${season.rows.map(line)}
          </tbody>
        </table>
      </div>
    <//>`;
}
