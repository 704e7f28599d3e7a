// The Row view: one pass, with its mosaic, its plants and what stands out.

import { ProfileChart } from "./charts.js";
import { link } from "./hooks.js";
import { Mosaic } from "./mosaic.js";
import { Card, Legend, MedianTiles, NothingStored, Pill, Tile } from "./parts.js";
import { ChosenPass, Gaps, Notes, PassCsv, PassHeading } from "./pass.js";
import { PlantPanel } from "./plant.js";
import { html, useMemo, useState } from "./vendor/htm-preact.js";
import { MEASURES, amount, count, number, oddities, plantNumber, verdict } from "./words.js";

const PROFILE_LEGEND = [
  ["band", "Target"],
  ["odd", "Stands out"],
  ["unseen", "Gap"],
];

export const RowView = ({ query, places }) =>
  places.latest
    ? html`<${ChosenPass} task="heads" View=${Pass} restMs=${500} ...${{ query, places }} />`
    : html`<${NothingStored} icon="row" title="No row has been scanned yet">
      Each pass gives a picture of the whole row, with every plant measured.<//>`;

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
  return html`
    <${PassHeading} task="heads" pass=${pass} places=${places} pill=${verdict(pass.spreads, pass.target)} />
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
    <${Notes} summary=${pass.summary} />`;
}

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
      <${PassCsv} task="heads" pass=${pass} />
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
