// The Crop view: balance, the weeks, the map and every row.

import { extent } from "./axes.js";
import { BalanceChart, Trend, WeeksChart } from "./charts.js";
import { address, go, link, post, useAction, useJson } from "./hooks.js";
import { GreenhouseMap } from "./map.js";
import {
  Card,
  Choice,
  Field,
  Heading,
  Legend,
  MedianTiles,
  NothingStored,
  Notice,
  Pill,
  Stored,
  Tile,
  Waiting,
} from "./parts.js";
import { html, useContext, useMemo, useState } from "./vendor/htm-preact.js";
import {
  MEASURES,
  count,
  houseName,
  number,
  rowName,
  sentence,
  verdict,
  weekIndex,
  weekName,
  weekNumber,
} from "./words.js";

export function CropView({ query, places }) {
  const { revision } = useContext(Stored);
  const first = useMemo(() => places.latest?.greenhouse, [Boolean(places.latest)]);
  const [edits, setEdits] = useState(0);
  const wanted = { greenhouse: query.greenhouse ?? first, row: query.row, week: query.week };
  const { data: crop, error } = useJson(places.latest && address("api/crop", { ...wanted, edits }), revision, 2000);
  if (places.latest && !crop) return html`<${Waiting} error=${error} />`;
  const now = crop?.trail.find(({ week }) => week === crop.week);
  const hint =
    crop &&
    [crop.greenhouse, crop.row == null ? count(crop.rows.length, "row") : rowName(crop.row)]
      .filter(Boolean)
      .join(" · ");
  return html`
    ${
      crop &&
      (crop.week || places.greenhouses.length > 1) &&
      html`
      <${Heading} title=${crop.week ? weekName(crop.week) : "Crop"} pill=${now && verdict(now, crop.target)}
        hint=${hint}>
        <${Pickers} crop=${crop} places=${places} wanted=${wanted} />
      <//>`
    }
    ${
      crop?.undated > 0 &&
      html`
      <${Notice}>Left out here: ${count(crop.undated, "plant")} measured while a robot's clock was not set.
        They are in the export.<//>`
    }
    ${
      crop?.trail.length
        ? html`<${Crop} crop=${crop} onEdit=${() => setEdits(edits + 1)} />`
        : html`<${NothingStored} icon="crop" title="No measurements yet">
          The crop's balance appears here after the first pass, and its trend from the second week.<//>`
    }`;
}

function Pickers({ crop, places: { greenhouses }, wanted }) {
  const rows = greenhouses.find(({ name }) => name === crop.greenhouse)?.rows ?? [];
  return html`
    <div class="pickers">
      ${
        greenhouses.length > 1 &&
        html`
        <${Choice} label="Greenhouse" value=${crop.greenhouse}
          options=${greenhouses.map(({ name }) => [name, houseName(name)])}
          onChange=${(greenhouse) => go("crop", { greenhouse })} />`
      }
      <${Choice} label="Row" value=${crop.row}
        options=${[[null, "All rows"], ...rows.map((row) => [row, rowName(row)])]}
        onChange=${(row) => go("crop", { ...wanted, row })} />
      ${
        crop.week &&
        html`<${Choice} label="Week" value=${crop.week}
          options=${crop.weeks.map((week) => [week, weekName(week)]).reverse()}
        onChange=${(week) => go("crop", { ...wanted, week })} />`
      }
    </div>`;
}

function Crop({ crop, onEdit }) {
  const [editing, setEditing] = useState(false);
  const now = crop.trail.find(({ week }) => week === crop.week);
  const edit = html`<button aria-expanded=${editing} onClick=${() => setEditing(!editing)}>Change the target</button>`;
  const saved = () => (setEditing(false), onEdit());
  return html`
    ${!now && html`<${Notice} tone="plain">${rowName(crop.row)} was not scanned in week ${weekNumber(crop.week)}.<//>`}
    <${Card} kind="tiles">
      <${Tile} label="Plants" value=${number(now?.plants ?? 0)}>Scanned in this week<//>
      <${MedianTiles} spreads=${now} target=${crop.target} />
      <${Tile} label="Plants on target" value=${number(crop.measured ? (100 * crop.on_target) / crop.measured : null)}
        unit="%">
        ${number(crop.on_target)} of ${number(crop.measured)} measured
      <//>
    <//>
    <div class="split crop">
      <${Card} title="Balance" hint="Where the crop stands, and how it got there." tools=${edit}>
        ${editing && html`<${TargetForm} key=${crop.greenhouse} crop=${crop} onSaved=${saved} />`}
        <${BalanceChart} crop=${crop} height=${420} />
        <${Legend} items=${[
          ["now", "This week's median"],
          ["week", "Earlier weeks"],
          ["cloud", "This week's plants"],
        ]} />
      <//>
      <${Card} title="Week by week" hint="The median plant, and the spread around it.">
        ${MEASURES.map(
          (measure) => html`
          <h3>${measure.name} (mm)</h3><${WeeksChart} crop=${crop} measure=${measure} height=${178} />`,
        )}
        <${Legend} items=${[
          ["now", "Median"],
          ["spread", "Middle half of the plants"],
          ["band", "Target"],
        ]} />
      <//>
    </div>
    <${GreenhouseMap} crop=${crop} />
    <${Rows} crop=${crop} />`;
}

function TargetForm({ crop, onSaved }) {
  const [target, setTarget] = useState(crop.target);
  const save = useAction();
  function submit(event) {
    event.preventDefault();
    save.run(async () => {
      const wrong = MEASURES.find(({ key }) => Number(target[key][0]) >= Number(target[key][1]));
      if (wrong) throw new Error(`${wrong.name}: the first number must be the lower one`);
      await post("api/target", { greenhouse: crop.greenhouse, target }).then(onSaved);
    });
  }
  const field = (key, end, label) => html`
    <${Field} label=${label} type="number" min="0" max="1000" step="any" required value=${target[key][end]}
      onChange=${(value) => setTarget({ ...target, [key]: Object.assign([...target[key]], { [end]: value }) })} />`;
  return html`
    <form class="inset" onSubmit=${submit}>
      <div class="form">
        ${MEASURES.map(({ key, name }) => ["from", "to"].map((word, end) => field(key, end, `${name} ${word} (mm)`)))}
      </div>
      ${save.error && html`<${Notice} tone="bad">${sentence(save.error)}<//>`}
      <footer><button class="primary" disabled=${save.busy}>Save the target</button></footer>
    </form>`;
}

function Rows({ crop }) {
  const xSpan = extent(
    crop.rows.flatMap(({ weeks }) => Object.keys(weeks).map(weekIndex)),
    0,
  );
  const ySpans = MEASURES.map(({ key }) =>
    extent(
      [...crop.target[key], ...crop.rows.flatMap(({ weeks }) => Object.values(weeks).map((week) => week[key]?.median))],
      0.2,
    ),
  );
  function line({ row, weeks }) {
    const now = weeks[crop.week];
    const here = { greenhouse: crop.greenhouse, row, week: crop.week };
    const cells = (measure, index) => {
      const [spread, { digits }] = [now?.[measure.key], measure];
      return html`
        <td class="n"><b>${number(spread?.median, digits)}</b>
          <small>${spread && `${number(spread.q1, digits)}–${number(spread.q3, digits)}`}</small></td>
        <td><${Trend} weeks=${weeks} measure=${measure} xSpan=${xSpan} ySpan=${ySpans[index]}
          range=${crop.target[measure.key]} /></td>`;
    };
    return html`
      <tr key=${row} aria-selected=${row === crop.row}>
        <th><a href=${link("crop", here)} onClick=${() => scrollTo(0, 0)}>${rowName(row)}</a></th>
        <td class="n">${number(now?.plants)}</td>
        ${MEASURES.map(cells)}
        <td><${Pill} ...${now ? verdict(now, crop.target) : { tone: "quiet", text: "Not scanned" }} /></td>
      </tr>`;
  }
  return html`
    <${Card} title="Rows"
      hint="Each row's median, with the middle half of its plants below it. Choose a row to chart it alone.">
      <div class="scroll tall">
        <table class="rows">
          <thead><tr><th>Row</th><th class="n">Plants</th><th class="n">
            Stem (mm)</th><th>Trend</th><th class="n">Flowering (mm)</th><th>Trend</th><th>Balance</th></tr></thead>
          <tbody>${crop.rows.map(line)}</tbody>
        </table>
      </div>
    <//>`;
}
