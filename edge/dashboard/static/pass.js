// What the views of one pass share: choosing it, its heading, its caveats, its gaps and its notes.

import { CorrectPass } from "./correct.js";
import { address, go, link, useJson } from "./hooks.js";
import { Card, Choice, Empty, Heading, Icon, Notice, Stored, Waiting } from "./parts.js";
import { html, useContext, useEffect, useState } from "./vendor/htm-preact.js";
import {
  ENDINGS,
  TASKS,
  amount,
  count,
  gapEnds,
  gapName,
  houseName,
  number,
  ownDecimal,
  placeName,
  rowName,
  sentence,
  when,
} from "./words.js";

/** Reads the pass that the address names, or else the task's latest, and gives it to `View`. */
export function ChosenPass({ task, View, query, places, restMs }) {
  const { revision } = useContext(Stored);
  const { view } = TASKS[task];
  // A pass that starts must not replace the one being read, unless that one has been removed.
  const [latest, setLatest] = useState(places.latest.pass_id);
  const wanted =
    "row" in query ? { greenhouse: query.greenhouse ?? "", row: query.row } : { pass_id: query.pass_id ?? latest };
  const { data: pass, error } = useJson(address(`api/${task}/pass`, wanted), revision, restMs);
  useEffect(() => void (pass === null && setLatest(places.latest.pass_id)), [pass, places]);
  if (pass === null || pass?.tasks.includes(task) === false) {
    return html`<${Card}><${Empty} icon=${view} title="This pass is not in the store">
      <a href=${link(view)}>Open the latest pass</a><//><//>`;
  }
  return pass
    ? html`<${View} key=${pass.pass_id} ...${{ task, pass, places, query }} />`
    : html`<${Waiting} error=${error} />`;
}

export function PassHeading({ task, pass, places: { greenhouses }, pill }) {
  const { view } = TASKS[task];
  const [correcting, setCorrecting] = useState(false);
  const rowsOf = (greenhouse) => greenhouses.find(({ name }) => name === greenhouse)?.rows ?? [pass.row];
  const hint = [pass.greenhouse, when(pass.time), pass.robot || "Imported", pass.source === "simulated" && "Simulated"];
  return html`
    <${Heading} title=${placeName(pass)} pill=${pill} hint=${hint.filter(Boolean).join(" · ")}>
      <div class="pickers">
        ${
          greenhouses.length > 1 &&
          html`
          <${Choice} label="Greenhouse" value=${pass.greenhouse}
            options=${greenhouses.map(({ name }) => [name, houseName(name)])}
            onChange=${(greenhouse) => go(view, { greenhouse, row: rowsOf(greenhouse)[0] })} />`
        }
        <${Choice} label="Row" value=${pass.row} options=${rowsOf(pass.greenhouse).map((row) => [row, rowName(row)])}
          onChange=${(row) => go(view, { greenhouse: pass.greenhouse, row })} />
        <${Choice} label="Pass" value=${pass.pass_id} onChange=${(pass_id) => go(view, { pass_id })}
          options=${pass.others.map(({ pass_id, time, side }) => [pass_id, when(time) + (side && `, ${side}`)])} />
        <button onClick=${() => setCorrecting(true)}>Correct</button>
      </div>
    <//>
    ${correcting && html`<${CorrectPass} pass=${pass} view=${view} onClose=${() => setCorrecting(false)} />`}
    <${Caveats} pass=${pass} nouns=${TASKS[task].nouns} />`;
}

function Caveats({ pass: { summary, not_received, time_trusted }, nouns }) {
  return html`
    ${!summary && html`<${Notice} tone="plain">This pass has not ended yet, so more ${nouns[1]} may follow.<//>`}
    ${ENDINGS[summary?.ending] && html`<${Notice}>${ENDINGS[summary.ending]}<//>`}
    ${
      not_received > 0 &&
      html`
      <${Notice} title="${count(not_received, ...nouns)} of this pass never reached the dashboard.">
        The robot keeps a folder of each pass; <a href="#/export">import it</a> to complete the row.<//>`
    }
    ${
      !time_trusted &&
      html`
      <${Notice} tone="plain">The robot could not confirm its clock, so the date may be wrong.<//>`
    }`;
}

export const Gaps = ({ gaps, onPlace }) => html`
  <h3>Gaps</h3>
  <div class="chips">
    ${gaps.map((gap) => {
      const ends = gapEnds(gap);
      const place = ends
        ? `${number(ends[0], 1)} to ${amount(ends[1], 1, "m")}`
        : `frames ${gap.first_frame} to ${gap.last_frame}`;
      return html`<button disabled=${!ends || !onPlace} onClick=${() => onPlace(ends[0])}>
        <strong>${gapName(gap)}</strong>${place}</button>`;
    })}
  </div>`;

export const Notes = ({ summary }) =>
  summary?.notes.length > 0 &&
  html`
    <details class="footnote" open=${summary.ending === "fault"}>
      <summary>${count(summary.notes.length, "note")} from the scanner</summary>
      ${summary.notes.map((note) => html`<p>${sentence(note)}</p>`)}
    </details>`;

export const PassCsv = ({ task, pass }) => html`
  <a class="button" href=${address(`${task}.csv`, { pass_id: pass.pass_id, decimal: ownDecimal })} download>
    <${Icon} name="export" />CSV</a>`;
