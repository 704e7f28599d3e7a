// The greenhouse from above: a lane for each side of a row, coloured against the target.

import { ticks } from "./axes.js";
import { go, useWidth } from "./hooks.js";
import { Card, Empty, Legend } from "./parts.js";
import { html, useState } from "./vendor/htm-preact.js";
import { MEASURES, amount, brief, count, placeName, range, rowName, weekNumber } from "./words.js";

const LABELS_PX = 76;
const LABEL_LETTERS = 11;
const AXIS_PX = 24;
const ROW_GAP_PX = 3;
const WORDS = { stem_diameter_mm: ["Thin", "Thick"], flowering_height_mm: ["Generative", "Vegetative"] };

/** "Far" is past the target by half of its own width. */
function shade(value, [low, high]) {
  if (value == null) return "unmeasured";
  const far = (high - low) / 2;
  return value < low - far
    ? "far-low"
    : value < low
      ? "low"
      : value > high + far
        ? "far-high"
        : value > high
          ? "high"
          : "on";
}

export function GreenhouseMap({ crop }) {
  const [chosen, setChosen] = useState(0);
  const { key } = MEASURES[chosen];
  const [low, high] = WORDS[key];
  const tools = html`
    <div class="switch">${MEASURES.map(
      ({ name }, index) => html`
      <button aria-pressed=${index === chosen} onClick=${() => setChosen(index)}>${name}</button>`,
    )}</div>`;
  const legend = [
    ["far-low", `Very ${low.toLowerCase()}`],
    ["low", low],
    ["on", `On target (${range(crop.target[key])} mm)`],
    ["high", high],
    ["far-high", `Very ${high.toLowerCase()}`],
    ["unmeasured", "Not measured"],
  ];
  return html`
    <${Card} title="Greenhouse map"
      hint="Week ${weekNumber(crop.week)}, by row and position. Choose a spot to see its plants."
        tools=${crop.map && tools}>
      ${
        crop.map
          ? html`<${Legend} items=${legend} /><${Lanes} crop=${crop} chosen=${chosen} />`
          : html`<${Empty}>This week's plants have no positions, so they cannot be mapped.<//>`
      }
    <//>`;
}

function Lanes({ crop, chosen }) {
  const { from_m, cell_m, columns, lanes } = crop.map;
  const { key, digits } = MEASURES[chosen];
  const [box, width] = useWidth();
  const [pointed, setPointed] = useState(null);
  const lanePx = Math.max(7, Math.min(28, Math.floor(400 / lanes.length)));
  const cellPx = (width - LABELS_PX - 16) / columns;
  const x = (metres) => LABELS_PX + ((metres - from_m) / cell_m) * cellPx;
  const outline = `h${(cellPx - 1).toFixed(1)}v${lanePx - 1}h${(1 - cellPx).toFixed(1)}z`;
  const rows = new Map();
  const shapes = {}; // one path for each colour, since there are thousands of cells
  let bottom = AXIS_PX;
  const tops = lanes.map(({ row, cells }) => {
    const top = bottom + (rows.has(row) ? 0 : ROW_GAP_PX);
    bottom = top + lanePx;
    rows.set(row, [rows.get(row)?.[0] ?? top, bottom]);
    for (const [column, , , ...medians] of cells) {
      const kind = shade(medians[chosen], crop.target[key]);
      shapes[kind] = `${shapes[kind] ?? ""}M${(LABELS_PX + column * cellPx).toFixed(1)} ${top}${outline}`;
    }
    return top;
  });

  function cellAt({ currentTarget, clientX, clientY }) {
    const { left, top } = currentTarget.getBoundingClientRect();
    const index = tops.findIndex((laneTop) => clientY - top >= laneTop && clientY - top < laneTop + lanePx);
    return lanes[index]?.cells.find(([column]) => column === Math.floor((clientX - left - LABELS_PX) / cellPx));
  }
  function open(event) {
    const [column, pass_id] = cellAt(event) ?? [];
    if (pass_id != null) go("row", { pass_id, near: from_m + (column + 0.5) * cell_m });
  }
  const lane = lanes.findIndex(({ cells }) => cells.includes(pointed));
  const start = lane >= 0 && from_m + pointed[0] * cell_m;
  const name = (row) =>
    rowName(row).length > LABEL_LETTERS ? `${rowName(row).slice(0, LABEL_LETTERS - 1)}…` : rowName(row);
  const every = Math.ceil((13 * rows.size) / (bottom - AXIS_PX));
  return html`
    <div class="chart map" ref=${box} style=${{ height: bottom }}>
      ${
        width > 0 &&
        html`
        <svg width=${width} height=${bottom} class=${pointed ? "tappable" : ""} role="img" aria-label="Greenhouse map"
          onClick=${open}
          onPointerMove=${(event) => setPointed(cellAt(event))} onPointerLeave=${() => setPointed(null)}>
          ${ticks([from_m, from_m + columns * cell_m], width / 90).map(
            (at) => html`
            <text x=${x(at)} y="16" text-anchor="middle">${brief(at)} m</text>`,
          )}
          ${[...rows].map(
            ([row, [top, end]], index) =>
              index % every === 0 &&
              html`<text class=${row === crop.row ? "title" : ""} x="0" y=${(top + end) / 2 + 3.5}>${name(row)}</text>`,
          )}
          ${Object.entries(shapes).map(([kind, shape]) => html`<path key=${kind} class="cells ${kind}" d=${shape} />`)}
          ${
            lane >= 0 &&
            html`
            <rect class="chosen" x=${x(start) - 0.5} y=${tops[lane] - 0.5} width=${cellPx} height=${lanePx} />`
          }
        </svg>`
      }
      ${
        lane >= 0 &&
        html`
        <div class="tip" style=${{ left: Math.min(Math.max(x(start), 110), width - 110), top: tops[lane] }}>
          <strong>${amount(pointed[3 + chosen], digits, "mm")}</strong> · ${count(pointed[2], "plant")}<br />
          ${placeName(lanes[lane])}, ${brief(start)}–${brief(start + cell_m)} m
        </div>`
      }
    </div>`;
}
