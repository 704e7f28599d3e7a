// The Row view: one pass, with its mosaic, its plants and what stands out.

import { ProfileChart } from "./charts.js";
import { address, go, link, useJson } from "./hooks.js";
import { Mosaic } from "./mosaic.js";
import {
  Card,
  Choice,
  Empty,
  Heading,
  Icon,
  Legend,
  MedianTiles,
  NothingStored,
  Notice,
  Pill,
  Stored,
  Tile,
  Waiting,
} from "./parts.js";
import { PlantPanel } from "./plant.js";
import { html, useContext, useMemo, useState } from "./vendor/htm-preact.js";
import {
  ENDINGS,
  MEASURES,
  amount,
  count,
  gapEnds,
  gapName,
  houseName,
  number,
  oddities,
  ownDecimal,
  placeName,
  plantNumber,
  rowName,
  sentence,
  verdict,
  when,
} from "./words.js";

const PROFILE_LEGEND = [
  ["band", "Target"],
  ["odd", "Stands out"],
  ["unseen", "Gap"],
];

export function RowView({ query, places }) {
  const { revision } = useContext(Stored);
  // A pass that starts must not replace the one being read.
  const latest = useMemo(() => places.latest?.pass_id, [Boolean(places.latest)]);
  const wanted =
    "row" in query ? { greenhouse: query.greenhouse ?? "", row: query.row } : { pass_id: query.pass_id ?? latest };
  const { data: pass, error } = useJson(places.latest && address("api/pass", wanted), revision, 500);
  if (!places.latest) {
    return html`<${NothingStored} icon="row" title="No row has been scanned yet">
      Each pass gives a picture of the whole row, with every plant measured.<//>`;
  }
  if (pass === null) {
    return html`<${Card}><${Empty} icon="row" title="This pass is not in the store">
      <a href="#/row">Open the latest pass</a><//><//>`;
  }
  return pass
    ? html`<${Pass} key=${pass.pass_id} pass=${pass} places=${places} query=${query} />`
    : html`<${Waiting} error=${error} />`;
}

function Pass({ pass, places, query }) {
  const heads = useMemo(
    () => [...pass.heads].sort((a, b) => (a.position_m ?? Infinity) - (b.position_m ?? Infinity) || a.key - b.key),
    [pass],
  );
  const nearest = (metres) =>
    heads.reduce(
      (a, b) => (b.position_m != null && Math.abs(b.position_m - metres) < Math.abs(a.position_m - metres) ? b : a),
      heads[0],
    );
  const selected = heads.find(({ id }) => id === query.head) ?? nearest(Number(query.near ?? -Infinity));
  const onSelect = (head) => head && location.replace(link("row", { pass_id: pass.pass_id, head: head.id }));
  const choice = { selected, onSelect };
  const index = heads.indexOf(selected);
  const odd = heads.filter((head) => oddities(head).length);
  const placed = heads.some((head) => head.position_m != null);
  const length = pass.summary?.length_m;
  const hint = [pass.greenhouse, when(pass.time), pass.robot || "Imported", pass.source === "simulated" && "Simulated"];
  return html`
    <${Heading} title=${placeName(pass)} pill=${verdict(pass.spreads, pass.target)}
      hint=${hint.filter(Boolean).join(" · ")}>
      <${Pickers} pass=${pass} places=${places} />
    <//>
    <${Caveats} pass=${pass} />
    <${Card} kind="tiles">
      <${Tile} label="Plants" value=${number(heads.length)}>${length != null && `Along ${amount(length, 1, "m")}`}<//>
      <${MedianTiles} spreads=${pass.spreads} target=${pass.target} />
      <${Tile} label="Plants that stand out" value=${number(odd.length)}>
        ${pass.gaps.length ? `And ${count(pass.gaps.length, "gap")}` : "No gaps"}<//>
    <//>
    <div class=${selected ? "split row" : "stack"}>
      <${Mosaic} pass=${pass} height=${300} title="The row" hint="Drag to move along it, and choose a plant."
        ...${choice} />
      ${
        selected &&
        html`
        <${PlantPanel} head=${selected} target=${pass.target} before=${heads[index - 1]} after=${heads[index + 1]}
          onSelect=${onSelect} />`
      }
      <div class="stack">
        ${
          placed &&
          html`
          <${Card} title="Along the row" tools=${html`<${Legend} items=${PROFILE_LEGEND} />`}>
            ${MEASURES.map(
              (measure) => html`
              <h3>${measure.name} (mm)</h3>
              <${ProfileChart} pass=${pass} measure=${measure} ...${choice} />`,
            )}
            ${
              pass.gaps.length > 0 &&
              html`
              <${Gaps} gaps=${pass.gaps} onPlace=${(metres) => onSelect(nearest(metres))} />`
            }
          <//>`
        }
        ${!placed && pass.gaps.length > 0 && html`<${Card}><${Gaps} gaps=${pass.gaps} /><//>`}
        ${selected && html`<${PlantTable} pass=${pass} heads=${heads} odd=${odd} ...${choice} />`}
      </div>
    </div>
    ${
      pass.summary?.notes.length > 0 &&
      html`
      <details class="footnote" open=${pass.summary.ending === "fault"}>
        <summary>${count(pass.summary.notes.length, "note")} from the scanner</summary>
        ${pass.summary.notes.map((note) => html`<p>${sentence(note)}</p>`)}
      </details>`
    }`;
}

function Pickers({ pass, places: { greenhouses } }) {
  const rowsOf = (greenhouse) => greenhouses.find(({ name }) => name === greenhouse)?.rows ?? [pass.row];
  return html`
    <div class="pickers">
      ${
        greenhouses.length > 1 &&
        html`
        <${Choice} label="Greenhouse" value=${pass.greenhouse}
          options=${greenhouses.map(({ name }) => [name, houseName(name)])}
          onChange=${(greenhouse) => go("row", { greenhouse, row: rowsOf(greenhouse)[0] })} />`
      }
      <${Choice} label="Row" value=${pass.row} options=${rowsOf(pass.greenhouse).map((row) => [row, rowName(row)])}
        onChange=${(row) => go("row", { greenhouse: pass.greenhouse, row })} />
      <${Choice} label="Pass" value=${pass.pass_id} onChange=${(pass_id) => go("row", { pass_id })}
        options=${pass.others.map(({ pass_id, time, side }) => [pass_id, when(time) + (side && `, ${side}`)])} />
    </div>`;
}

function Caveats({ pass: { summary, not_received, time_trusted } }) {
  return html`
    ${!summary && html`<${Notice} tone="plain">This pass has not ended yet, so more plants may follow.<//>`}
    ${ENDINGS[summary?.ending] && html`<${Notice}>${ENDINGS[summary.ending]}<//>`}
    ${
      not_received > 0 &&
      html`
      <${Notice} title="${count(not_received, "plant")} of this pass never reached the dashboard.">
        The robot keeps a folder of each pass; <a href="#/export">import it</a> to complete the row.<//>`
    }
    ${
      !time_trusted &&
      html`
      <${Notice} tone="plain">The robot could not confirm its clock, so the date may be wrong.<//>`
    }`;
}

const Gaps = ({ gaps, onPlace }) => html`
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

function PlantTable({ pass, heads, odd, selected, onSelect }) {
  const [onlyOdd, setOnlyOdd] = useState(false);
  const tools = html`
    <div class="tools">
      ${
        odd.length > 0 &&
        html`
        <label class="check"><input type="checkbox" checked=${onlyOdd} onChange=${() => setOnlyOdd(!onlyOdd)} />
          Only those that stand out</label>`
      }
      <a class="button" href=${address("heads.csv", { pass_id: pass.pass_id, decimal: ownDecimal })} download>
        <${Icon} name="export" />CSV</a>
    </div>`;
  return html`
    <${Card} title="Plants" tools=${tools}>
      <div class="scroll">
        <table class="choosable">
          <thead><tr><th>Plant</th><th class="n">Position</th>
            <th class="n">Stem</th><th class="n">Flowering</th><th class="n">Flowers</th><th /></tr></thead>
          <tbody>
            ${(onlyOdd && odd.length ? odd : heads).map(
              (head) => html`
              <tr key=${head.key} aria-selected=${head === selected} onClick=${() => onSelect(head)}>
                <th><button class="bare">${plantNumber(head)}</button></th>
                <td class="n">${amount(head.position_m, 2, "m")}</td>
                ${MEASURES.map(({ key, digits }) => html`<td class="n">${amount(head[key], digits, "mm")}</td>`)}
                <td class="n">${number(head.open_flowers)}</td>
                <td>${oddities(head).map((text) => html`<${Pill} tone="warn" text=${text} />`)}</td>
              </tr>`,
            )}
          </tbody>
        </table>
      </div>
    <//>`;
}
