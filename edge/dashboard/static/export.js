// The Export view: each task's CSV with filters, and the import of a scan's folder.

import { address, link, post, useAction, useJson } from "./hooks.js";
import { Card, Choice, Facts, Heading, Icon, Notice, Stored } from "./parts.js";
import { html, useContext, useRef, useState } from "./vendor/htm-preact.js";
import {
  TASKS,
  amount,
  brief,
  capital,
  count,
  houseName,
  number,
  ownDecimal,
  rowName,
  sentence,
  weekName,
} from "./words.js";

const EXCEL_ROWS = 1_048_575;
const DECIMALS = [
  ["point", "10.4 (point)"],
  ["comma", "10,4 (comma, with ; between cells)"],
];
const IMPORTED = /^([a-z]+\.json|plants\/[^/]+\.jpg|mosaic\/[+-]\d+\.jpg)$/;

export const ExportView = ({ places }) => html`
  <${Heading} title="Export"
    hint="Take the measurements to a spreadsheet, or bring in a pass that was scanned from a recording." />
  <div class="split export">
    <${Download} places=${places} />
    <div class="stack"><${Import} /><${Storage} places=${places} /></div>
  </div>`;

function Download({ places: { greenhouses, sides, weeks, tasks } }) {
  const stored = Object.keys(tasks).filter((name) => tasks[name].latest);
  const [chosen, setTask] = useState();
  const task = chosen ?? stored[0] ?? "heads";
  const { nouns } = TASKS[task];
  const [filters, setFilters] = useState({});
  const [decimal, setDecimal] = useState(ownDecimal);
  const { data, error } = useJson(address(`api/${task}/count`, filters), useContext(Stored).revision, 1000);
  const rows = new Set(
    greenhouses.filter(({ name }) => name === (filters.greenhouse ?? name)).flatMap((house) => house.rows),
  );
  const filter = (key, label, all, values, name, reset) => html`
    <${Choice} label=${label} value=${filters[key] ?? null}
      options=${[[null, all], ...values.map((value) => [value, name(value)])]}
      onChange=${(value) => setFilters({ ...filters, ...reset, [key]: value })} />`;
  const total = data?.[task];
  const none = weeks.length ? `No ${nouns[1]} match these choices.` : "Nothing is stored yet.";
  return html`
    <${Card} title="Download for Excel"
      hint="One line for each ${nouns[0]}. What could not be measured is left empty, with the reason.">
      <div class="form">
        ${
          stored.length > 1 &&
          html`<div class="wide"><${Choice} label="What" value=${task} onChange=${setTask}
            options=${stored.map((name) => [name, tasks[name].title])} /></div>`
        }
        ${filter(
          "greenhouse",
          "Greenhouse",
          "All greenhouses",
          greenhouses.map(({ name }) => name),
          houseName,
          { row: null },
        )}
        ${filter("row", "Row", "All rows", [...rows], rowName)}
        ${filter("from_week", "From", "The first week", weeks, weekName)}
        ${filter("to_week", "Up to and including", "The latest week", [...weeks].reverse(), weekName)}
        ${filter("side", "Side", "Both sides", sides, (side) => capital(side || "not named"))}
        <${Choice} label="Your Excel writes numbers as" value=${decimal} options=${DECIMALS} onChange=${setDecimal} />
      </div>
      ${
        total > EXCEL_ROWS &&
        html`
        <${Notice}>Excel opens only the first ${count(EXCEL_ROWS, ...nouns)}. Choose fewer weeks.<//>`
      }
      <footer class="ruled">
        <span class="total">${error ?? (total ? count(total, ...nouns) : total === 0 && none)}</span>
        <a class="button primary" download="${task}.csv"
          href=${total === 0 ? null : address(`${task}.csv`, { ...filters, decimal })}>
          <${Icon} name="export" />Download ${task}.csv
        </a>
      </footer>
    <//>`;
}

function Import() {
  const upload = useAction();
  const picker = useRef();
  function send({ target }) {
    const form = new FormData();
    for (const file of target.files) {
      const path = file.webkitRelativePath.replace(/^[^/]*\//, "");
      if (IMPORTED.test(path)) form.append(path, file);
    }
    target.value = "";
    upload.run(() => {
      if (!form.has("heads.json"))
        throw new Error("this folder has no heads.json; choose the one that holds report.html");
      return post("api/import", form);
    });
  }
  const done = upload.result;
  const records = Object.entries(done?.records ?? {});
  const known = records.reduce((sum, [, some]) => sum + some, 0) - done?.new;
  const held = records.map(([task, some]) => count(some, ...TASKS[task].nouns)).join(", ");
  return html`
    <${Card} title="Import a scan"
      hint="Choose the folder with the results of a scan. What is stored already is not added again.">
      <input ref=${picker} type="file" webkitdirectory hidden onChange=${send} />
      <div><button disabled=${upload.busy} onClick=${() => picker.current.click()}>
        <${Icon} name="import" />${upload.busy ? "Importing…" : "Choose a folder"}</button></div>
      ${upload.error && html`<${Notice} tone="bad" title="Nothing was imported.">${sentence(upload.error)}<//>`}
      ${
        done &&
        html`
        <${Notice} tone="good" title="${known ? "The folder has" : "Added"} ${held || "a pass"}.">
          ${known > 0 && `Stored already: ${number(known)}. `}
          ${!done.has_mosaic && "The folder has no picture of the row. "}
          <a href=${link(TASKS[records[0]?.[0] ?? "heads"].view, { pass_id: done.pass_id })}>Open the row</a>
        <//>`
      }
    <//>`;
}

function Storage({ places: { weeks, store_bytes, max_store_bytes } }) {
  const size = (bytes) => (bytes < 1e9 ? amount(bytes / 1e6, 1, "MB") : `${brief(bytes / 1e9)} GB`);
  return html`
    <${Card} title="Storage" hint="At the limit, the oldest pictures make room. Measurements are always kept.">
      <${Facts} items=${[
        ["Weeks stored", number(weeks.length)],
        ["Space used", `${size(store_bytes)} of ${size(max_store_bytes)}`],
      ]} />
    <//>`;
}
